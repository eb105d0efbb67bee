// The IR's operators as ONNX nodes of opset 17. Each function returns the name of the result, which the last node
// that it added gives, or "" for an operator that is not among its own.
#pragma once

#include <functional>

#include "emit/onnx/node_writer.h"

namespace firn::onnx {

/// Opset 21 would have int4, but with it ONNX Runtime's optimizer rejects an int8 tensor that is reshaped.
inline constexpr int64_t kWrittenOpset = 17;

/// `inputs` names the node's inputs, which hold `dtype`: wider than the node's own where runtimes lack that type.
std::string lower_arithmetic(NodeWriter& out, const Node& node, const Names& inputs, DType dtype);
std::string lower_movement(NodeWriter& out, const Node& node, const Names& inputs, DType dtype);

/// Returns the names of all results, or none.
Names lower_decisions(NodeWriter& out, const Node& node, const std::function<std::string(Value)>& name_of);

/// `input` names the first input. A layer writes its own weights, in ONNX's layout.
std::string lower_layer(NodeWriter& out, const Node& node, const std::string& input);

}  // namespace firn::onnx
