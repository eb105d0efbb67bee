// A model rounds each activation once, and mostly takes ties to even. Integer kernels round twice, and take ties away
// from zero. Where that would change many values, an importer spells the model's rounding out in float operators.
#pragma once

#include <cmath>
#include <functional>

#include "ops/build.h"

namespace firn::ops {

inline bool is_power_of_two(double x) {
  int exponent = 0;
  return std::frexp(x, &exponent) == 0.5;
}

/// Gives the whole number that a model takes for a real number of steps.
using StepRounding = std::function<Value(Value steps)>;

/// What to clamp and convert in place of `x`, on its way to a grid of so many `levels`: `x` itself if integer kernels
/// would round it well enough, else `x` rounded already. Ties go to even, unless `rounding` is given.
Value keep_rounding(Builder& b, Value x, float scale, int64_t levels, const StepRounding& rounding = {});

}  // namespace firn::ops
