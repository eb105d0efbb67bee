#include "ops/quantized/scaling.h"

#include <cmath>

#include "ops/float_math.h"
#include "ops/quantized/fixed_math.h"
#include "ops/stored.h"

namespace firn::ops {

Multiplier requantize_multiplier(const Type& input, const Type& output) {
  return to_multiplier(double{input.quant.scale()} / output.quant.scale());
}

Multiplier rectifier_multiplier(const Type& input, const Type& output, float slope) {
  return to_multiplier(input.quant.scale() * slope / output.quant.scale());
}

Multiplier product_multiplier(const Type& a, const Type& b, const Type& result) {
  return to_multiplier(double{a.quant.scale()} * b.quant.scale() / result.quant.scale());
}

Multiplier quotient_multiplier(const Type& a, const Type& b, const Type& result) {
  return to_multiplier(a.quant.scale() / (b.quant.scale() * result.quant.scale()));
}

Multiplier matmul_multiplier(const Type& a, const Type& b, const Type& result) {
  return to_multiplier(double{a.quant.scale() * b.quant.scale()} / result.quant.scale());
}

Multiplier reduce_multiplier(Reduce::Kind kind, const Type& input, const Type& output, int64_t count) {
  const Multiplier m = requantize_multiplier(input, output);
  if (kind != Reduce::Kind::mean) return m;
  const int32_t shift = std::min(std::ilogb(static_cast<double>(count)), 31 + m.exponent);
  return {static_cast<int32_t>((int64_t{m.mantissa} << shift) / count), m.exponent - shift};
}

SumScaling squared_difference_scaling(const Type& a, const Type& b, const Type& result) {
  const int32_t shift = a.dtype == DType::i16 ? 0 : 7;
  const double common = 2.0 * std::max(a.quant.scale(), b.quant.scale());
  return {shift, to_multiplier(a.quant.scale() / common), to_multiplier(b.quant.scale() / common),
          to_multiplier(common * common / std::ldexp(result.quant.scale(), 2 * shift))};
}

SumScaling comparison_scaling(const Type& a, const Type& b) {
  // TFLM aborts on scales of 1 or more. Only their ratio matters, so bring them below that.
  const int excess = std::max(std::ilogb(std::max(a.quant.scale(), b.quant.scale())) + 1, 0);
  const auto of = [excess](const Type& type) { return to_multiplier(std::ldexp(double{type.quant.scale()}, -excess)); };
  return {8, of(a), of(b), {}};
}

std::pair<int32_t, int32_t> clamp_bounds(const Clamp& op, const Type& output) {
  const auto stored = [&](float real) {
    return static_cast<int32_t>(std::clamp<int64_t>(stored_value(real, output), INT32_MIN, INT32_MAX));
  };
  return {stored(op.low), stored(op.high)};
}

TableScaling sigmoid_table_scaling(const Type& input, bool tanh) {
  // Scales close to 2^-12, and for tanh 2^-11, count as exactly that.
  const float power = float_math::log(input.quant.scale()) * (1 / float_math::log(2.0F));
  if (std::fabs(power + 12) < 1e-3F) return {3, 0};
  if (tanh && std::fabs(power + 11) < 1e-3F) return {6, 0};
  double factor = double{input.quant.scale()} * 4096 * 3;
  int32_t shift = 0;
  for (; factor <= 32767.0 / 2 && shift <= 30; ++shift) factor *= 2;
  // A factor of 2^17 takes any input but 0 beyond the table.
  return {static_cast<int32_t>(std::min(factor, 0x1p17)), shift};
}

SoftmaxScaling softmax_scaling(const Type& input, float beta) {
  const double step = double{beta} * input.quant.scale();
  if (input.dtype == DType::i16) return {to_multiplier(step / (10.0 / 65535))};
  const Multiplier multiplier = to_multiplier(std::min(step * 0x1p26, 0x1p31 - 1));
  return {multiplier, -input_radius(multiplier, 5)};
}

std::vector<int32_t> softmax_exponentials(const SoftmaxScaling& scaling) {
  std::vector<int32_t> table;
  for (int32_t difference = 0; difference >= std::max(scaling.least, -255); --difference) {
    table.push_back(fixed_exp(rescale(difference, scaling.multiplier), 5));
  }
  return table;
}

Multiplier log_softmax_inverse(const SoftmaxScaling& scaling) {
  const Multiplier m = scaling.multiplier;
  // Where TFLM aborts, any factor will do that puts the limit far beyond the int8 range.
  return to_multiplier(m.exponent < 2 ? 0.5 : std::ldexp(1.0, 31 - m.exponent) / m.mantissa);
}

int32_t input_radius(Multiplier m, int integer_bits) {
  const double radius = std::ldexp((1 << integer_bits) - 1, 31 - integer_bits - m.exponent);
  return static_cast<int32_t>(std::min(radius, 0x1p30));
}

}  // namespace firn::ops
