// Writes the nodes of a legalized graph into the builder's current subgraph, with the variables of its states.
#pragma once

#include "emit/tflm/model_builder.h"
#include "ir/graph.h"

namespace firn::tflm {

inline constexpr std::string_view kUseTheC = "change this layer, or use the C from `firn compile`, which needs no TFLM";

class GraphWriter {
 public:
  GraphWriter(ModelBuilder& out, const Graph& graph, Diagnostics& diagnostics);

  /// Gives an input its tensor.
  void bind(Value input, int32_t tensor) { tensors_[input.id()] = tensor; }
  /// Adds an error for each node that TFLM cannot run.
  void write_nodes();
  /// The tensor of a constant or a state is made on first use.
  int32_t tensor_of(Value value);
  /// Makes the value an output of the subgraph, in a tensor of its own in the arena.
  void write_output(const Port& output);
  /// After the outputs.
  void write_state_updates();

 private:
  struct ResourceVariable {
    const State* state;
    int32_t handle = tflite::kNoTensor;
    bool is_assigned = false;
  };

  [[nodiscard]] bool has_tensor(Value value) const { return tensors_[value.id()] != tflite::kNoTensor; }
  [[nodiscard]] bool is_kept_by_kernel(const State& state) const;
  int32_t open(const ResourceVariable& variable);
  void assign(ResourceVariable& variable);
  void write_initializer();
  void write_node(const Node& node);

  ModelBuilder& out_;
  const Graph& graph_;
  Diagnostics& diagnostics_;
  TensorIndices tensors_;  // by value
  std::vector<ResourceVariable> variables_;
};

}  // namespace firn::tflm
