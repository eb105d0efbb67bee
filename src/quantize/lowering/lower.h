// Builds the integer graph that a Plan describes.
#pragma once

#include "quantize/analysis/plan.h"
#include "quantize/noise.h"

namespace firn::quantize {

/// What became of a layer.
struct Outcome {
  Precision precision = Precision::int8;  // in which it computes
  std::optional<Element> element;         // of its last result, if that is real
  Noise noise;                            // of that result, on the examples that were held out
  int64_t bytes = 0;                      // of that result and of the layer's constants
  int64_t cycles = 0;
};

struct Lowered {
  Graph graph;
  ValueMap<Outcome> layers;       // by their first result in the source; not those that went into a table
  std::vector<Origin> regridded;  // layers whose weights had to leave their own grid
};

struct LoweringOptions {
  /// Each layer is fitted to what the integer layers before it really give for these.
  std::span<const std::vector<Tensor>> fitting;
  std::span<const std::vector<Tensor>> held_out;
  bool counts_cycles = false;
};

Lowered lower(const Graph& graph, const Plan& plan, const LoweringOptions& how, const Options& options);

}  // namespace firn::quantize
