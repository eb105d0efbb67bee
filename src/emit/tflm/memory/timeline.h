// When TFLM's planner takes each tensor and scratch buffer of a model to be alive.
#pragma once

#include "emit/tflm/memory/kernel_memory.h"
#include "plan/allocator.h"

namespace firn::tflm {

/// Tensors are numbered through all subgraphs, as in an offline plan.
class Timeline {
 public:
  struct Step {
    size_t subgraph;
    const tflite::Operator* op;
    int64_t first;  // moments; they differ where the operator calls subgraphs
    int64_t last;
  };

  /// The model is from lower(), and outlives this.
  explicit Timeline(const tflite::Model& model);

  [[nodiscard]] const tflite::Model& model() const { return model_; }
  [[nodiscard]] size_t number(size_t subgraph, int32_t tensor) const { return first_numbers_[subgraph] + tensor; }
  /// Each operator, before those of the subgraphs that it calls.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// For each tensor; empty unless it lies in the arena's head.
  [[nodiscard]] const std::vector<plan::Block>& tensors() const { return tensors_; }
  /// In the order of their requests.
  [[nodiscard]] std::vector<plan::Block> scratch(KernelSet kernels) const;

 private:
  void visit(size_t subgraph);

  const tflite::Model& model_;
  std::vector<size_t> first_numbers_;
  std::vector<Step> steps_;
  std::vector<plan::Block> tensors_;
  int64_t now_ = 0;
};

}  // namespace firn::tflm
