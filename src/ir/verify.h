// Checks a finished graph again, without trusting the Builder that made it.
#pragma once

#include "ir/graph.h"

namespace firn {

/// Throws an internal error unless each value is defined once, before its use, with the type that its operator gives.
void verify(const Graph& graph);

}  // namespace firn
