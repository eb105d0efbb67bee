// A shorter way to the bytes of an int8 addition or subtraction.
#pragma once

#include <optional>

#include "ops/binary.h"

namespace firn::ops {

/// (a * left + b * right + constant) >> shift, of stored values. It cannot overflow 32 bits.
struct LinearSum {
  int32_t left = 0;
  int32_t right = 0;
  int32_t constant = 0;
  int32_t shift = 0;
};

/// One that, clamped to the operator's bounds, equals TFLM's three rescalings on all 65,536 pairs. Most scales have
/// one.
std::optional<LinearSum> fit_linear_sum(const Binary& op, const Type& a, const Type& b, const Type& result);

}  // namespace firn::ops
