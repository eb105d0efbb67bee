// A graph together with the bodies of its loops.
#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace firn::quantize {

/// Visits `graph` and the bodies of its loops, each body before the graph that holds it.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);

/// The pairs of computed float values, around a loop and in its body, that hold the same data. None for other nodes.
std::vector<std::pair<Value, Value>> same_in_loop(const Node& node);

/// Whether any convolution or dense layer is float.
bool has_float_layers(const Graph& graph);

}  // namespace firn::quantize
