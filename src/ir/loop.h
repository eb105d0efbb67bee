// The IR's one form of control flow. Every recurrent layer and fixed-length loop becomes a Loop, so that its
// code and weights stand once, however many steps it has.
#pragma once

#include "ir/graph.h"

namespace firn {

/// Runs `body` a fixed number of times.
///
///     node inputs:   carried (first values)   scanned [steps, ...]    invariant
///     body inputs:   carried                  this step's slices      invariant
///     body outputs:  carried (next values)    this step's results
///     node outputs:  carried (last values)    results [steps, ...]
///
/// Constants belong inside the body, where they fold. A step counter is a scanned constant.
struct Loop {
  static constexpr std::string_view kName = "loop";

  Graph body;
  int64_t steps = 1;
  size_t carried = 0;
  size_t scanned = 0;
  bool reverse = false;  // visits the slices last to first; a result is stored at the index of its slice

  [[nodiscard]] Loop with_body(Graph other) const { return {std::move(other), steps, carried, scanned, reverse}; }

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types /*inputs*/, Types /*outputs*/) const { return steps * body.macs(); }
};

}  // namespace firn
