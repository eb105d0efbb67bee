// Writes one legalized node as TFLM operators.
#pragma once

#include <functional>

#include "emit/tflm/model_builder.h"
#include "ir/graph.h"

namespace firn::tflm {

struct Operands {
  /// The tensor of a value, which is made on first use.
  std::function<int32_t(Value)> tensor_of;
  TensorIndices outputs;
};

/// The inputs of the node that its kernel updates in place, as variable tensors. The node's results after the first
/// are their new values, and have no tensors.
std::vector<size_t> variable_inputs(const Node& node);

/// Throws a Diagnostic if TFLM has no operator for the node.
void write_operator(ModelBuilder& out, const Node& node, const Operands& operands);

}  // namespace firn::tflm
