// The multipliers that TFLM derives from scales. The evaluator and the C emitter both take them from here.
// Whether a ratio is formed in float or in double matters for the last bit, so each kernel has its own function.
#pragma once

#include "ops/binary.h"
#include "ops/fixed_point.h"
#include "ops/reduce.h"
#include "ops/unary.h"

namespace firn::ops {

/// Convert between two quantized types, and the positive side of prelu.
Multiplier requantize_multiplier(const Type& input, const Type& output);
/// Clamp, abs, and leaky_relu with a `slope` of 1 or |alpha|.
Multiplier rectifier_multiplier(const Type& input, const Type& output, float slope = 1);
/// Mul, and the negative side of prelu.
Multiplier product_multiplier(const Type& a, const Type& b, const Type& result);
Multiplier quotient_multiplier(const Type& a, const Type& b, const Type& result);
Multiplier matmul_multiplier(const Type& a, const Type& b, const Type& result);
/// Applied to the sum of `count` centred values, it gives their sum or mean.
Multiplier reduce_multiplier(Reduce::Kind kind, const Type& input, const Type& output, int64_t count);

/// As for a sum, but the difference is squared before the last rescaling.
SumScaling squared_difference_scaling(const Type& a, const Type& b, const Type& result);
/// As for a sum, but the two terms are compared; there is no `result`.
SumScaling comparison_scaling(const Type& a, const Type& b);

/// The stored bounds of a quantized Clamp.
std::pair<int32_t, int32_t> clamp_bounds(const Clamp& op, const Type& output);

/// Int16 sigmoid and tanh read their table at (x * factor + rounding) >> shift.
struct TableScaling {
  int32_t factor = 0;
  int32_t shift = 0;
};
TableScaling sigmoid_table_scaling(const Type& input, bool tanh);

/// From int8, rescale(x - greatest, multiplier) is in Q5, and a difference below `least` counts as minus infinity.
/// From int16, it is a position in exponential_table().
struct SoftmaxScaling {
  Multiplier multiplier;
  int32_t least = 0;
};
SoftmaxScaling softmax_scaling(const Type& input, float beta);
/// For int8: e^(-d * beta * scale) in Q0, for each distance d from the greatest value that is not too far to count.
std::vector<int32_t> softmax_exponentials(const SoftmaxScaling& scaling);
/// For int8 log softmax: from Q5 back to input steps.
Multiplier log_softmax_inverse(const SoftmaxScaling& scaling);

/// The greatest centred input that, times `m`, stays within the whole numbers of a format with `integer_bits`.
int32_t input_radius(Multiplier m, int integer_bits);

}  // namespace firn::ops
