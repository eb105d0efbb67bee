// Rewrites a graph, within the IR, until each node is one that a TFLM kernel takes.
#pragma once

#include "ir/graph.h"

namespace firn::tflm {

/// The graph has no loops. Quantized results stay the same bit for bit; float ones up to rounding. A node that no
/// rule can mend stays as it is.
Graph legalize(const Graph& graph, Diagnostics& diagnostics);

}  // namespace firn::tflm
