#include <cmath>
#include <functional>

#include "ops/detail/checks.h"
#include "ops/quantized/evaluate.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/scaling.h"
#include "ops/stored.h"

namespace firn::ops {
namespace {

/// From the input less its zero point to the output less its zero point, before saturation.
using CentredFunction = std::function<int32_t(int32_t)>;

constexpr int32_t kBeyondRange = 1 << 17;

int32_t saturate_int16(int64_t x) { return static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)); }

/// Like TFLM's, these kernels have a fixed output range, whatever the output's type says.
CentredFunction squash_int8(const Type& input, const Type& output, bool tanh) {
  const Multiplier m = to_multiplier(double{input.quant.scale()} * 0x1p27);
  const int32_t radius = input_radius(m, 4);
  const int32_t offset = (tanh ? 0 : -128) - output.quant.zero_point();
  return [=](int32_t x) {
    if (x <= -radius) return -kBeyondRange;
    if (x >= radius) return kBeyondRange;
    const int32_t q4 = rescale(x, m);
    return offset + (tanh ? rounding_shift_right(fixed_tanh(q4), 24) : rounding_shift_right(fixed_sigmoid(q4), 23));
  };
}

CentredFunction squash_int16(const Type& input, bool tanh) {
  const TableScaling scaling = sigmoid_table_scaling(input, tanh);
  return [=](int32_t x) {
    return interpolate_sigmoid((int64_t{x} * scaling.factor + (int64_t{1} << scaling.shift >> 1)) >> scaling.shift,
                               tanh);
  };
}

CentredFunction quantized_leaky_relu(const Type& input, const Type& output, float alpha) {
  const Multiplier above = rectifier_multiplier(input, output);
  const Multiplier below = rectifier_multiplier(input, output, std::fabs(alpha));
  return [=](int32_t x) { return x >= 0 ? rescale(x, above) : rescale(x, below) * (alpha < 0 ? -1 : 1); };
}

/// TFLM's Invoke fails on negative input; here it gives the greatest value, as zero does.
CentredFunction quantized_rsqrt(const Type& input, const Type& output) {
  const Multiplier m = to_multiplier(1.0 / double{std::sqrt(input.quant.scale()) * output.quant.scale()});
  return [m](int32_t x) {
    return x <= 0 ? kBeyondRange : rescale(rescale(1, shifted(fixed_inverse_root(x), 20)), shifted(m, -20));
  };
}

CentredFunction quantized_elu(const Type& input, const Type& output) {
  return [scale = input.quant.scale(), inverse = 1 / output.quant.scale()](int32_t x) {
    const float real = scale * static_cast<float>(x);
    return saturate_int16(saturate_to_int64(std::round((real < 0 ? std::exp(real) - 1 : real) * inverse)));
  };
}

/// All in 16 bits: x, with seven more bits, times a ramp from 0 at -3 to 1 at 3.
CentredFunction quantized_hard_swish(const Type& input, const Type& output) {
  const float fine_scale = input.quant.scale() / 128;
  const Multiplier to_output = to_multiplier(fine_scale / output.quant.scale());
  const Multiplier to_ramp = to_multiplier(fine_scale / (3.0F / 32768));
  const auto times_mantissa = [](int32_t x, Multiplier m) {
    return (x * saturate_int16((int64_t{m.mantissa} + (1 << 15)) >> 16) + (1 << 14)) >> 15;
  };
  const auto shift = [](int32_t x, int32_t exponent) {
    return exponent > 0 ? saturate_int16(int64_t{x} << std::min(exponent, 16)) : rounding_shift_right(x, -exponent);
  };
  return [=](int32_t x) {
    const int32_t fine = x * 128;
    const int32_t early = std::max(to_ramp.exponent - 1, 0);
    const int32_t ramp = shift(times_mantissa(shift(fine, early), to_ramp), to_ramp.exponent - early);
    return shift(((ramp + (1 << 15)) >> 1) * times_mantissa(fine, to_output) / (1 << 15), to_output.exponent);
  };
}

CentredFunction centred_function(const Unary& op, const Type& input, const Type& output) {
  using enum Unary::Kind;
  switch (op.kind) {
    case abs:
      return [m = rectifier_multiplier(input, output)](int32_t x) { return rescale(std::abs(x), m); };
    case sigmoid:
    case tanh:
      return input.dtype == DType::i8 ? squash_int8(input, output, op.kind == tanh)
                                      : squash_int16(input, op.kind == tanh);
    case leaky_relu:
      return quantized_leaky_relu(input, output, op.alpha);
    case rsqrt:
      return quantized_rsqrt(input, output);
    case elu:
      return quantized_elu(input, output);
    case hard_swish:
      return quantized_hard_swish(input, output);
    default:
      throw unsupported_type(to_string(op.kind), input);
  }
}

std::vector<int32_t> map_centred(const Tensor& input, const CentredFunction& function) {
  std::vector<int32_t> values = centred_values(input);
  if (input.dtype() != DType::i8 || values.size() <= 256) {
    for (int32_t& value : values) value = function(value);
    return values;
  }
  const int32_t least = -128 - input.quant().zero_point();
  int32_t table[256];
  for (int32_t i = 0; i < 256; ++i) table[i] = function(least + i);
  for (int32_t& value : values) value = table[value - least];
  return values;
}

}  // namespace

void evaluate_quantized(const Unary& op, const Tensor& input, Tensor& output) {
  store_centred(map_centred(input, centred_function(op, input.type(), output.type())), output);
}

void evaluate_quantized(const Clamp& op, const Tensor& input, Tensor& output) {
  const Multiplier m = rectifier_multiplier(input.type(), output.type());
  store_clamped(map_centred(input, [m](int32_t x) { return rescale(x, m); }), output.quant().zero_point(),
                clamp_bounds(op, output.type()), output);
}

}  // namespace firn::ops
