// Tells which operators of a graph firn cannot compile.
#pragma once

#include <vector>

#include "import/tensorflow/graph/dataflow.h"

namespace firn::tensorflow {

/// One error for each operator among `nodes` that has no rule, with the nodes that use it.
std::vector<Diagnostic> unsupported_operators(const Dataflow& graph, const std::vector<NodeId>& nodes);

}  // namespace firn::tensorflow
