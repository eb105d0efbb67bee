#pragma once

#include <string>

#include "ir/graph.h"

namespace firn {

/// The graph as text for people, one node on a line.
std::string to_string(const Graph& graph);

}  // namespace firn
