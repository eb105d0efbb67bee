#pragma once

#include <vector>

#include "ir/graph.h"

namespace firn::codegen {

/// The nodes in an order that keeps few bytes alive: the graph's own, or branch by branch if that has a lower peak.
std::vector<const Node*> order_nodes(const Graph& graph);

}  // namespace firn::codegen
