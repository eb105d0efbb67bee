// Elementary functions on 32-bit fixed-point numbers, equal bit for bit to those in TFLM's kernels.
// Qn means n integer bits: the raw value r stands for r / 2^(31 - n).
#pragma once

#include <span>

#include "ops/fixed_point.h"

namespace firn::ops {

/// e^x in Q0, for x <= 0 in Q4 or Q5.
int32_t fixed_exp(int32_t x, int integer_bits);
/// Q4 to Q0.
int32_t fixed_sigmoid(int32_t x);
/// Q4 to Q0.
int32_t fixed_tanh(int32_t x);
/// Q12 to Q5, for x >= 1.
int32_t fixed_log(int32_t x);

/// 1 / x for a positive x with `integer_bits` integer bits. The mantissa may be 2^31 - 1 for 1.
Multiplier fixed_reciprocal(uint32_t x, int integer_bits);
/// 1 / sqrt(x) for an integer x; 1 if x is below 2. The mantissa is not normalized.
Multiplier fixed_inverse_root(int32_t x);

/// `m` times 2^shift; zero if that is too small for rescale().
Multiplier shifted(Multiplier m, int32_t shift);

// The int16 kernels interpolate in tables.

/// sigmoid(i / 24) in units of 2^-16, for i from 0 to 255.
std::span<const uint16_t> sigmoid_table();
/// The sigmoid or tanh, in units of 2^-15, of position / (3 * 4096).
int32_t interpolate_sigmoid(int64_t position, bool tanh);
/// e^x for x from -10 to 0 in 512 steps, in units of 2^-15.
std::span<const int16_t> exponential_table();
/// 1 / (1 + x) for x from 0 to 1 in 512 steps, in units of 2^-15.
std::span<const int16_t> reciprocal_table();
/// Reads one of the two tables above, whose domain the int16 range stands for. `x` saturates.
int32_t interpolate_table(std::span<const int16_t> table, int64_t x);

}  // namespace firn::ops
