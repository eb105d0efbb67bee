// What stays float at the two ends of a model whose inputs and outputs are float.
#pragma once

#include "quantize/analysis/calibrate.h"

namespace firn::quantize {

/// The elementwise nodes, with the reshapes between them, that read only float inputs and constants. They typically
/// normalize features that differ too much in size to share a grid.
std::vector<const Node*> input_preparation(const Graph& graph);

/// The results of concatenations whose parts differ much in range and which only go to outputs, as a detector's boxes
/// and scores do; and of the moves after them.
ValueSet uneven_output_concatenations(const Graph& graph, const Statistics& statistics);

/// How an output that is one row of floats ends. Both parts are empty for other outputs.
struct OutputRow {
  Values scaling;                      // results of the last reshapes and arithmetic with constants
  const Node* linear_layer = nullptr;  // the dense layer without an activation before those, if nothing else reads it
};

OutputRow output_row(const Graph& graph, Value output);

/// All that is computed in float on the way to float outputs: those concatenations, and the scaling of rows.
ValueSet float_output_values(const Graph& graph, const Statistics& statistics);

}  // namespace firn::quantize
