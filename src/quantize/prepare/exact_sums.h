// Keeps a layer integer although the model's own rounding follows it (see ops/trained_rounding.h).
#pragma once

#include "ir/graph.h"

namespace firn::quantize {

/// Gives a layer whose result has no grid one whose step is the unit of its sums, if int8 then holds all the sums that
/// its readers tell apart. The layer rounds nothing, and what follows it becomes a table.
Graph hold_exact_sums(const Graph& graph);

}  // namespace firn::quantize
