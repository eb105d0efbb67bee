// The checks behind the table of TFLM's kernels.
#pragma once

#include "formats/tflite/tflm_kernels.h"

namespace firn::tflite {

/// An operator of a model.
struct KernelUse {
  const Model& model;
  const Subgraph& graph;
  const Operator& op;

  [[nodiscard]] const TensorInfo& input(size_t i) const { return graph.tensors[op.inputs[i]]; }
  [[nodiscard]] const TensorInfo& output() const { return graph.tensors[op.outputs[0]]; }

  /// Unless the condition holds, throws "TFLM's OPERATOR `complaint`".
  void need(bool holds, std::string_view code, std::string_view complaint) const {
    if (!holds) throw error(code, "TFLM's {} {}", op.kind(), complaint);
  }
};

/// Each throws for the first rule that is broken.
void check_operands(const KernelUse& use, const InputRules& inputs, const ResultRules& results);
/// After check_operands().
void check_demands(const KernelUse& use, const BuiltinKernel& kernel);

}  // namespace firn::tflite
