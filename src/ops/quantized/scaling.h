// The multipliers that TFLM derives from scales. The evaluator and the C emitter both take them from here.
#pragma once

#include "ops/fixed_point.h"

namespace firn::ops {

/// Convert between two quantized types, and the sums of Reduce.
Multiplier requantize_multiplier(const Type& input, const Type& output);
Multiplier matmul_multiplier(const Type& a, const Type& b, const Type& result);

}  // namespace firn::ops
