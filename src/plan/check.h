#pragma once

#include "plan/plan.h"

namespace firn::plan {

/// Proves a plan without the planner's reasoning: plays every read and write on a model of the arena, and throws an
/// internal error if one leaves the arena, or if a read finds anything but the bytes that it wants.
void check(const Problem& problem, const Plan& plan);

}  // namespace firn::plan
