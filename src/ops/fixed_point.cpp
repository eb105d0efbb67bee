#include "ops/fixed_point.h"

#include <cmath>

namespace firn::ops {

Multiplier to_multiplier(double factor) {
  // A ratio of float scales can overflow.
  constexpr double kLargest = std::numeric_limits<float>::max();
  factor = std::isnan(factor) ? 0 : std::clamp(factor, -kLargest, kLargest);
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  return {static_cast<int32_t>(mantissa), exponent};
}

int32_t rescale_wide(int64_t x, Multiplier m) {
  const int64_t mantissa = std::min<int64_t>((int64_t{m.mantissa} + (1 << 15)) >> 16, 0x7FFF);
  const int32_t shift = std::max(15 - m.exponent, 1);
  const uint64_t product = static_cast<uint64_t>(x) * static_cast<uint64_t>(mantissa) + (uint64_t{1} << (shift - 1));
  return static_cast<int32_t>(static_cast<int64_t>(product) >> shift);
}

std::vector<Multiplier> convolution_multipliers(const Type& input, const Type& filter, const Type& output,
                                                int64_t channels) {
  std::vector<Multiplier> multipliers(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    multipliers[channel] =
        to_multiplier(double{input.quant.scale()} * filter.quant.scale(channel) / output.quant.scale());
  }
  return multipliers;
}

std::vector<Multiplier> dense_multipliers(const Type& input, const Type& weights, const Type& output) {
  const int64_t channels = weights.shape.front();
  if (weights.quant.per_axis()) return convolution_multipliers(input, weights, output, channels);
  const float product = input.quant.scale() * weights.quant.scale();
  std::vector<Multiplier> multipliers(channels, to_multiplier(double{product} / output.quant.scale()));
  return multipliers;
}

SumScaling sum_scaling(const Type& a, const Type& b, const Type& result, bool subtract) {
  const int32_t shift = result.dtype == DType::i16 ? 15 : 20;
  const float common = 2 * std::max(a.quant.scale(), b.quant.scale());
  const auto ratio = [subtract](float x, float y) { return to_multiplier(subtract ? x / y : double{x} / y); };
  return {shift, ratio(a.quant.scale(), common), ratio(b.quant.scale(), common),
          ratio(common, std::ldexp(result.quant.scale(), shift))};
}

}  // namespace firn::ops
