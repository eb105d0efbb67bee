// All that is decided about a graph's values before any operator is replaced.
#pragma once

#include "quantize/analysis/calibrate.h"
#include "quantize/analysis/chains.h"

namespace firn::quantize {

struct Range {
  Interval seen;    // in calibration
  Interval needed;  // beyond this, the readers do not tell values apart
  Interval chosen;  // for an int8 grid to cover
  Interval whole;   // for an int16 grid, which need not clip what is rare
  bool needs_short_scale = false;
  Value fed_to;  // of an output: the input that it is passed back to, and whose grid it must have
};

struct Plan {
  ValueMap<Chain> chains;
  ValueMap<Element> pinned;  // grids that the model itself gives to float values

  // Only with calibration:
  bool calibrated = false;
  ValueMap<Range> ranges;
  ValueMap<Precision> demands;     // the least that a value's readers need of its producer
  ValueMap<Precision> choices;     // by a layer's first result; others take the type that suits their operands
  ValueSet one_scale;              // results of the layers whose weights have only one
  std::vector<Precision> inputs;   // of the model
  std::vector<Precision> outputs;  // likewise

  /// The grid of `dtype` for a float value, if one is known.
  [[nodiscard]] std::optional<Element> grid(Value value, DType dtype) const;
  /// The least for the activations of the value's producer; never int4.
  [[nodiscard]] Precision precision(Value value) const;
  /// Beyond this, the node's constant operand may saturate.
  [[nodiscard]] Interval needed_of_constant(const Node& node, DType dtype) const;
  /// Exactly this was chosen for the value's producer.
  [[nodiscard]] bool chooses(Value value, Precision precision) const;
};

/// For a graph that brings its own grids.
Plan plan_from_model(const Graph& graph);

Plan plan_from_statistics(const Graph& graph, const Statistics& statistics, const Precisions& precisions);

// The steps of the latter.
ValueMap<Range> choose_ranges(const Graph& graph, const Statistics& statistics, const Plan& plan);
ValueMap<Precision> find_demands(const Graph& graph, const Statistics& statistics, const ValueMap<Chain>& chains);

}  // namespace firn::quantize
