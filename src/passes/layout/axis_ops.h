// The operators that work in any order of axes, once their attributes are permuted.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace firn::passes {

/// Whether `node` can run on transposed data inputs, and then gives its result transposed in the same way.
bool works_in_any_order(const Node& node);

/// The inputs of such a node that take part in the transposition: the first ones.
std::span<const Value> data_inputs(const Node& node);

/// The operator for data inputs whose axis i is the original's axis order[i].
Op in_axis_order(const Op& op, const Axes& order);

/// For each value, by id, an order of its axes in which a later node needs it; empty if none is known.
std::vector<Axes> wanted_orders(const Graph& graph);

}  // namespace firn::passes
