// All that is decided about a graph's values before any operator is replaced.
#pragma once

#include "quantize/analysis/calibrate.h"
#include "quantize/analysis/chains.h"

namespace firn::quantize {

enum class Precision : uint8_t { int8, int16, float32 };

struct Range {
  Interval seen;    // in calibration
  Interval needed;  // beyond this, the readers do not tell values apart
  Interval chosen;  // for the grid to cover
  bool needs_short_scale = false;
  bool is_fed_back = false;  // an output that must have exactly that grid, since an input shares it
};

struct Plan {
  ValueMap<Chain> chains;
  ValueMap<Element> pinned;  // grids that the model itself gives to float values

  // Only with calibration:
  bool calibrated = false;
  ValueMap<Range> ranges;
  ValueMap<Precision> precisions;  // the least for a value's producer, where that is more than int8
  ValueSet float_outputs;          // see float_output_values()

  /// The grid of `dtype` for a float value, if one is known.
  [[nodiscard]] std::optional<Element> grid(Value value, DType dtype) const;
  [[nodiscard]] Precision precision(Value value) const;
};

/// For a graph that brings its own grids.
Plan plan_from_model(const Graph& graph);

Plan plan_from_statistics(const Graph& graph, const Statistics& statistics, const Options& options,
                          Diagnostics& diagnostics);

// The steps of the latter.
ValueMap<Range> choose_ranges(const Graph& graph, const Statistics& statistics, const Plan& plan,
                              Diagnostics& diagnostics);
ValueMap<Precision> choose_precisions(const Graph& graph, const Statistics& statistics, const ValueMap<Chain>& chains,
                                      const Options& options);

/// Throws if --activations names a layer that the model lacks.
void check_layer_names(const Graph& graph, const Options& options);

}  // namespace firn::quantize
