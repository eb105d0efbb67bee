// The reference evaluator: runs a graph on this machine with each operator's own arithmetic.
#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace firn {

struct Loop;

/// Sees each input, state and computed value as it appears; inside a loop, at every step.
using Probe = std::function<void(const Graph& graph, Value value, const Tensor& tensor)>;

class Interpreter {
 public:
  explicit Interpreter(Graph graph);

  /// One invocation. The inputs must have the graph's dtypes and shapes. State carries over to the next call.
  std::vector<Tensor> run(Tensors inputs, const Probe& probe = {});
  /// Puts the state back to its initial value.
  void reset();

 private:
  Graph graph_;
  std::vector<Tensor> state_;
};

/// One invocation from the initial state.
inline std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs) {
  return Interpreter(graph).run(inputs);
}

/// Evaluates a Loop into `outputs`, which come typed.
void run_loop(const Loop& loop, Tensors inputs, std::span<Tensor> outputs, const Probe& probe);

}  // namespace firn
