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

/// Throws a Diagnostic if TFLM has no operator for the node.
void write_operator(ModelBuilder& out, const Node& node, const Operands& operands);

}  // namespace firn::tflm
