// How long the evaluator takes, for refusing a model that would keep it busy for hours.
#pragma once

#include "ir/graph.h"

namespace firn::ops {

/// Throws, and names the heaviest node, if one invocation takes more than limits::kOperations.
void require_bounded_work(const Graph& graph);

}  // namespace firn::ops
