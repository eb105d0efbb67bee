// With Options::input_rows, reading the first input is a step like any other, so it can take turns with the layers.
#pragma once

#include "codegen/program/actions.h"
#include "plan/plan.h"

namespace firn::codegen {

/// Calls the firmware's reader for each row. Throws if the graph's first input has no rows.
Kernel row_reader(const Graph& graph);

/// The rows of the first input that the arena has room for.
int64_t input_rows_kept(const Actions& actions, const plan::Plan& plan);

}  // namespace firn::codegen
