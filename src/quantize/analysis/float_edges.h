// What stays float at the two ends of a model whose inputs and outputs are float.
#pragma once

#include "quantize/analysis/calibrate.h"

namespace firn::quantize {

/// The elementwise nodes, with the reshapes between them, that read only float inputs and constants. They typically
/// normalize features that differ too much in size to share a grid.
std::vector<const Node*> input_preparation(const Graph& graph);

/// The operand that `value` reshapes, or shifts or scales by a constant; else no value.
Value scaled_operand(Value value);

/// How an output that is one row of floats ends. Both parts are empty for other outputs.
struct OutputRow {
  Values scaling;                      // results of the last reshapes and arithmetic with constants
  const Node* linear_layer = nullptr;  // the dense layer without an activation before those, if nothing else reads it
};

OutputRow output_row(const Graph& graph, Value output);

/// All that is computed in float on the way to float outputs: the scaling of rows, and concatenations whose
/// parts differ much in range, as a detector's boxes and scores do.
ValueSet float_output_values(const Graph& graph, const Statistics& statistics);

}  // namespace firn::quantize
