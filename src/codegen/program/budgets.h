// Chooses among the memory plans, and explains a budget that cannot be met.
#pragma once

#include "codegen/generate.h"
#include "codegen/program/actions.h"
#include "plan/plan.h"

namespace firn::codegen {

/// The plan that serves the goal; under a budget, the fastest that fits, unless the goal is the least RAM. Throws if
/// none fits.
plan::Plan choose_plan(const Actions& actions, const Options& options);

/// The fastest plan with no larger arena, or else the smallest.
plan::Plan plan_within(const Actions& actions, int64_t arena_bytes);

Diagnostic over_arena_limit(const Actions& actions, const plan::Plan& plan);
Diagnostic over_flash_budget(const Program& smallest, int64_t budget);

}  // namespace firn::codegen
