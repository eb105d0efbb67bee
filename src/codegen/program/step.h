#pragma once

#include "codegen/program/actions.h"

namespace firn::codegen {

/// What the planner needs to know of an action.
plan::Step describe_step(const Action& action);

/// Whether the kernel goes through that input in order.
bool is_streamed(const Kernel& kernel, size_t input);

}  // namespace firn::codegen
