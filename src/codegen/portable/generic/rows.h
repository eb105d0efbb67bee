// One C function for a chain of elementwise nodes, with any slices and reductions along the last axes: an activation,
// a recurrent cell, a normalization. No value between the nodes goes to memory.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// The cycles that the node adds for each element of such a function; nothing if it cannot be in one.
std::optional<int64_t> cycles_in_rows(const Node& node, const Context& context);

/// For an ops::Fused, and for a single node.
std::optional<Kernel> select_rows(const Node& node, const Context& context);

}  // namespace firn::codegen
