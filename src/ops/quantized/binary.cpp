#include <bit>

#include "ops/detail/wrapping.h"
#include "ops/quantized/evaluate.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/scaling.h"
#include "ops/stored.h"

namespace firn::ops {
namespace {

/// TFLM aborts on a zero divisor; here the quotient saturates.
int32_t quantized_quotient(int32_t a, int32_t b, Multiplier m) {
  if (a == 0) return 0;
  if (b == 0) return a > 0 ? INT16_MAX : INT16_MIN;
  const int32_t dividend = b < 0 ? -a : a;
  const Multiplier inverse = fixed_reciprocal(std::abs(b), 31);
  const int32_t spare = std::countl_zero(static_cast<uint32_t>(dividend < 0 ? ~dividend : dividend)) - 1;
  const int32_t quotient = rescale(dividend, {inverse.mantissa, spare});
  const Multiplier rest = shifted(m, inverse.exponent - spare);
  return rescale(quotient, {rest.mantissa, std::min(rest.exponent, 0)});  // with a left shift it saturates anyway
}

/// Brings both operands to one scale.
void align_operands(const SumScaling& scaling, std::vector<int32_t>& a, std::vector<int32_t>& b) {
  for (int32_t& value : a) value = rescale(value << scaling.shift, scaling.a);
  for (int32_t& value : b) value = rescale(value << scaling.shift, scaling.b);
}

void compare_quantized(const Binary& op, const Tensor& a, const Tensor& b, Tensor& output) {
  std::vector<int32_t> left = centred_values(a);
  std::vector<int32_t> right = centred_values(b);
  align_operands(comparison_scaling(a.type(), b.type()), left, right);
  const Type plain{DType::i32, output.shape()};
  const Tensor operands[] = {Tensor::from_ints(plain, {left.begin(), left.end()}),
                             Tensor::from_ints(plain, {right.begin(), right.end()})};
  op.evaluate(operands, output);
}

}  // namespace

void evaluate_quantized(const Binary& op, const Tensor& a, const Tensor& b, Tensor& output) {
  if (op.is_predicate()) return compare_quantized(op, a, b, output);
  std::vector<int32_t> left = centred_values(a);
  std::vector<int32_t> right = centred_values(b);
  const auto combine = [&](auto function) { std::ranges::transform(left, right, left.begin(), function); };
  const Type& result = output.type();
  using enum Binary::Kind;
  if (op.kind == add || op.kind == sub) {
    const SumScaling scaling = sum_scaling(a.type(), b.type(), result, op.kind == sub);
    align_operands(scaling, left, right);
    const int32_t sign = op.kind == sub ? -1 : 1;
    combine([&](int32_t x, int32_t y) { return rescale(x + sign * y, scaling.result); });
  } else if (op.kind == squared_difference) {
    const SumScaling scaling = squared_difference_scaling(a.type(), b.type(), result);
    align_operands(scaling, left, right);
    combine([&](int32_t x, int32_t y) { return rescale(wrapping_mul(x - y, x - y), scaling.result); });
  } else if (op.kind == div) {
    const Multiplier m = quotient_multiplier(a.type(), b.type(), result);
    combine([m](int32_t x, int32_t y) { return quantized_quotient(x, y, m); });
  } else {
    const Multiplier product = product_multiplier(a.type(), b.type(), result);
    const Multiplier alone = requantize_multiplier(a.type(), result);
    combine([&](int32_t x, int32_t y) {
      return op.kind == prelu && x >= 0 ? rescale(x, alone) : rescale(wrapping_mul(x, y), product);
    });
  }
  store_clamped(left, result.quant.zero_point(), stored_bounds(op.activation, result), output);
}

}  // namespace firn::ops
