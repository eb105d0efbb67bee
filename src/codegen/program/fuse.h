#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// Joins neighbours into ops::Fused nodes wherever portable/generic/rows.h makes one faster kernel of them.
Graph fuse_rows(const Graph& graph, const Context& context);

}  // namespace firn::codegen
