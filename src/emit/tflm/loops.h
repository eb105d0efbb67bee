// Loops as TFLM's WHILE.
#pragma once

#include "emit/tflm/operators.h"
#include "ir/loop.h"

namespace firn::tflm {

/// Unrolls the loops that are no larger so, and those that write_loop() cannot write.
Graph unroll_unfit_loops(const Graph& graph);

/// Errors in the loop's body are added to `diagnostics`.
void write_loop(ModelBuilder& out, const Node& node, const Operands& operands, Diagnostics& diagnostics);

}  // namespace firn::tflm
