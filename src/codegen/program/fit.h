#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// The same bytes from nodes that suit the kernels: a composite that no kernel takes whole is expanded, loops
/// keep few steps in memory, and elementwise neighbours are fused.
Graph fit_to_kernels(const Graph& graph, const Context& context);

/// For Context::rounds_floats.
bool rounds_floats(const Graph& graph);

}  // namespace firn::codegen
