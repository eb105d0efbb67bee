// Builds the integer graph that a Plan describes.
#pragma once

#include "quantize/analysis/plan.h"

namespace firn::quantize {

struct Lowered {
  Graph graph;
  std::vector<TensorError> layers;   // on the examples
  std::vector<TensorError> outputs;  // likewise, each example starting from the float model's state
};

/// Each layer is fitted to what the integer layers before it really give for `examples`, which may be empty.
Lowered lower(const Graph& graph, const Plan& plan, const Examples& examples, const Options& options,
              Diagnostics& diagnostics);

}  // namespace firn::quantize
