// Rescaling of integers exactly as TFLM's reference kernels do it by default, with double rounding.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "ir/type.h"

namespace firn::ops {

/// The real factor mantissa * 2^(exponent - 31). The mantissa is 0 or in [2^30, 2^31).
struct Multiplier {
  int32_t mantissa = 0;
  int32_t exponent = 0;

  bool operator==(const Multiplier&) const = default;
};

/// The nearest Multiplier; zero for factors under 2^-32.
Multiplier to_multiplier(double factor);

/// a * b / 2^31, ties upward, saturating.
inline int32_t doubling_high_product(int32_t a, int32_t b) {
  const int64_t product = (int64_t{a} * b + (int64_t{1} << 30)) >> 31;
  return static_cast<int32_t>(std::min<int64_t>(product, std::numeric_limits<int32_t>::max()));
}

/// x / 2^shift, ties away from zero, for shifts of 0 to 31.
inline int32_t rounding_shift_right(int32_t x, int32_t shift) {
  if (shift == 0) return x;
  return static_cast<int32_t>((int64_t{x} + (int64_t{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift);
}

/// x times the multiplier. The left shift wraps, as it does in TFLM on real hardware.
inline int32_t rescale(int32_t x, Multiplier m) {
  const auto scaled = static_cast<int32_t>(static_cast<uint32_t>(x) << std::clamp(m.exponent, 0, 31));
  return rounding_shift_right(doubling_high_product(scaled, m.mantissa), std::max(-m.exponent, 0));
}

/// The form for 64-bit accumulators: a 16-bit mantissa and one rounding, ties upward.
int32_t rescale_wide(int64_t x, Multiplier m);

/// For each of `channels` outputs of a convolution: input scale * filter scale / output scale.
std::vector<Multiplier> convolution_multipliers(const Type& input, const Type& filter, const Type& output,
                                                int64_t channels);

/// The same for a dense layer. With one weight scale, TFLM forms the product in float.
std::vector<Multiplier> dense_multipliers(const Type& input, const Type& weights, const Type& output);

/// Addition and subtraction: rescale(rescale((a - za) << shift, a) +- rescale((b - zb) << shift, b), result).
struct SumScaling {
  int32_t shift = 0;
  Multiplier a;
  Multiplier b;
  Multiplier result;
};
SumScaling sum_scaling(const Type& a, const Type& b, const Type& result, bool subtract);

}  // namespace firn::ops
