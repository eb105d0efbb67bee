#pragma once

#include "ir/builder.h"
#include "ir/loop.h"

namespace firn::passes {

/// Adds the body of `loop` once for each step, and returns the loop's results.
Values add_unrolled(Builder& b, const Loop& loop, const Values& inputs);

}  // namespace firn::passes
