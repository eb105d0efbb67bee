#include <cmath>
#include <numbers>

#include "codegen/helium/epilogue.h"
#include "codegen/helium/formulas.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/unary.h"

namespace firn::codegen::helium {
namespace {

/// e^x = power + power * rest, or the same with the power's exponent in its place.
struct Exponential {
  Reg power;
  Reg rest;
};

/// It changes `r`, and gives the exponent.
Exponential split_exponential(LaneMath& math, const Reg& r) {
  constexpr float kShortLog2 = 0.693359375F;  // its products are exact
  Mve& a = math.a;
  // r = n log(2) + what is left
  Reg n = math.apply("vmul.f32", r, {math.constants.real(std::numbers::log2e_v<float>)});
  a("vcvtn.s32.f32", n, n);
  const Reg rest = math.apply("vcvt.f32.s32", n);
  a("vfma.f32", r, rest, math.constants.real(-kShortLog2));
  a("vfma.f32", r, rest, math.constants.real(static_cast<float>(kShortLog2 - std::numbers::ln2)));
  a("vdup.32", rest, math.constants.real(1.0F / 720));
  for (const float factorial : {120.0F, 24.0F, 6.0F, 2.0F, 1.0F})
    a("vfmas.f32", rest, r, math.constants.real(1 / factorial));
  a("vmul.f32", rest, rest, r);
  return {n, rest};
}

void to_power_of_two(LaneMath& math, const Reg& exponent) {
  math.a("vshl.i32", exponent, exponent, 23);
  math.a("vadd.i32", exponent, exponent, math.constants.real(1));
}

/// Of -factor * |x|.
Exponential decay(LaneMath& math, const Reg& x, float factor) {
  constexpr float kLargest = 87;  // so that the power is a normal number
  const Reg r = math.apply("vabs.f32", x);
  {
    const Reg largest = math.constants.real(kLargest / factor);
    math.a("vpt.f32", keyword("gt"), r, largest);
    math.a("vdupt.32", r, largest);
  }
  math.a("vmul.f32", r, r, math.constants.real(-factor));
  Exponential parts = split_exponential(math, r);
  to_power_of_two(math, parts.power);
  return parts;
}

Reg exp_lanes(LaneMath& math, Reg x) {
  x = math.owned(std::move(x));
  clamp_floats(math.a, {x}, {-104.0F, 89.0F});
  auto [exponent, result] = split_exponential(math, x);
  math.a("vadd.f32", result, result, math.constants.real(1));
  // In two halves, the power reaches zero and infinity.
  math.a("vshr.s32", x, exponent, 1);
  math.a("vsub.i32", exponent, exponent, x);
  for (const Reg& half : {x, exponent}) {
    to_power_of_two(math, half);
    math.a("vmul.f32", result, result, half);
  }
  return result;
}

/// 1 / (x + addend), where that sum is from 1 to 2, by Newton's method: Helium cannot divide.
Reg inverse_of_sum(LaneMath& math, const Reg& x, float addend) {
  Mve& a = math.a;
  const Reg sum = math.apply("vadd.f32", x, {math.constants.real(addend)});
  Reg inverse = math.broadcast(math.constants.real(-8.0F / 17));
  a("vfmas.f32", inverse, sum, math.constants.real(24.0F / 17));
  for (int step = 0; step < 3; ++step) {
    const Reg error = math.apply("vneg.f32", sum);
    a("vfmas.f32", error, inverse, math.constants.real(1));
    a("vfma.f32", inverse, inverse, error);
  }
  return inverse;
}

Reg sigmoid_lanes(LaneMath& math, const Reg& x) {
  const Reg e = decay_lanes(math, x, 1);
  Reg result = inverse_of_sum(math, e, 1);
  math.a("vpt.f32", keyword("lt"), x, keyword("zr"));
  math.a("vmult.f32", result, result, e);
  return result;
}

Reg tanh_lanes(LaneMath& math, const Reg& x) {
  auto [power, rest] = decay(math, x, 2);
  // In this order, e^-2|x| - 1 keeps its precision near zero.
  const Reg less_one = math.apply("vsub.f32", power, {math.constants.real(1)});
  math.a("vfma.f32", less_one, power, rest);
  power = rest = {};
  Reg result = math.combine("vmul.f32", inverse_of_sum(math, less_one, 2), less_one);
  math.a("vpt.f32", keyword("gt"), x, keyword("zr"));
  math.a("vnegt.f32", result, result);
  return result;
}

/// The form with tanh, which is x * sigmoid(sqrt(8 / pi) * (x + 0.044715 x^3)).
Reg gelu_lanes(LaneMath& math, Reg x) {
  const float slope = std::sqrt(8 / std::numbers::pi_v<float>);
  Reg gate = math.apply("vmul.f32", x, {math.constants.real(0.044715F * slope)});
  math.a("vfmas.f32", gate, x, math.constants.real(slope));
  math.a("vmul.f32", gate, gate, x);
  gate = sigmoid_lanes(math, gate);
  return math.combine("vmul.f32", std::move(gate), std::move(x));
}

/// Lane by lane, in the scalar unit, whose registers are the same.
Reg quotient_lanes(LaneMath& math, Reg x, const Reg& y) {
  x = math.owned(std::move(x));
  for (int lane = 0; lane < 4; ++lane)
    math.a("vdiv.f32", float_lane(x, lane), float_lane(x, lane), float_lane(y, lane));
  return x;
}

Reg limited_lanes(LaneMath& math, Reg x, std::pair<float, float> bounds) {
  if (bounds == ops::real_bounds(ops::Activation::none)) return x;
  x = math.owned(std::move(x));
  clamp_floats(math.a, {x}, bounds);
  return x;
}

/// x where it is positive, else x times the factor, which is a vector or a scalar.
Reg leaky_lanes(LaneMath& math, Reg x, const Reg& factor) {
  x = math.owned(std::move(x));
  math.a("vpt.f32", keyword("lt"), x, keyword("zr"));
  math.a("vmult.f32", x, x, factor);
  return x;
}

Reg float_binary_lanes(LaneMath& math, ops::Binary::Kind kind, Reg x, Reg y) {
  using enum ops::Binary::Kind;
  switch (kind) {
    case add:
    case sub:
    case mul:
      return math.combine(fmt::format("v{}.f32", to_string(kind)), std::move(x), std::move(y));
    case div:
      return quotient_lanes(math, std::move(x), y);
    case max:
    case min:
      math.a("vcmp.f32", keyword("gt"), kind == max ? x : y, kind == max ? y : x);
      return math.combine("vpsel", std::move(x), std::move(y));
    case squared_difference:
      x = math.combine("vsub.f32", std::move(x), std::move(y));
      math.a("vmul.f32", x, x, x);
      return x;
    case prelu:
      return leaky_lanes(math, std::move(x), y);
    default:
      return {};
  }
}

Reg float_unary_lanes(LaneMath& math, const ops::Unary& op, Reg x, const Context& context) {
  using enum ops::Unary::Kind;
  if (op.kind == abs || op.kind == neg) return math.apply(op.kind == abs ? "vabs.f32" : "vneg.f32", std::move(x));
  if (op.kind == leaky_relu) return leaky_lanes(math, std::move(x), math.constants.real(op.alpha));
  if (op.kind == sqrt || op.kind == rsqrt) {
    x = math.owned(std::move(x));
    for (int lane = 0; lane < 4; ++lane) math.a("vsqrt.f32", float_lane(x, lane), float_lane(x, lane));
    return op.kind == sqrt ? x : quotient_lanes(math, math.broadcast(math.constants.real(1)), x);
  }
  if (context.rounds_floats) return {};
  if (op.kind == sigmoid || op.kind == tanh) return (op.kind == tanh ? tanh_lanes : sigmoid_lanes)(math, x);
  if (op.kind == exp) return exp_lanes(math, std::move(x));
  if (op.kind == gelu_tanh) return gelu_lanes(math, std::move(x));
  if (op.kind != hard_swish) return {};
  Reg gate = math.broadcast(math.constants.real(1.0F / 6));
  math.a("vfmas.f32", gate, x, math.constants.real(0.5F));
  return math.combine("vmul.f32", limited_lanes(math, std::move(gate), {0.0F, 1.0F}), std::move(x));
}

}  // namespace

Reg decay_lanes(LaneMath& math, const Reg& x, float factor) {
  auto [power, rest] = decay(math, x, factor);
  math.a("vfma.f32", power, power, rest);
  return power;
}

std::optional<Vector> float_lanes(LaneMath& math, const Node& node, std::vector<Vector> operands,
                                  const Context& context) {
  Reg x = std::move(operands[0].reg);
  const Type& output = node.output().type();
  if (const auto* binary = node.op.as<ops::Binary>()) {
    x = float_binary_lanes(math, binary->kind, std::move(x), std::move(operands[1].reg));
    if (x) x = limited_lanes(math, std::move(x), ops::real_bounds(binary->activation));
  } else if (const auto* unary = node.op.as<ops::Unary>()) {
    x = float_unary_lanes(math, *unary, std::move(x), context);
  } else if (const auto* clamp = node.op.as<ops::Clamp>()) {
    x = limited_lanes(math, std::move(x), {clamp->low, clamp->high});
  } else if (node.op.as<ops::Convert>() == nullptr) {
    return std::nullopt;
  } else if (!output.is_float()) {
    x = quotient_lanes(math, std::move(x), math.broadcast(math.constants.real(output.quant.scale())));
    // It rounds ties away from zero, saturates, and makes NaN zero.
    math.a("vcvta.s32.f32", x, x);
    return math.clamped(math.plus({std::move(x)}, output.quant.zero_point()), range_of(output.dtype));
  }
  return x ? std::optional(Vector{std::move(x)}) : std::nullopt;
}

}  // namespace firn::codegen::helium
