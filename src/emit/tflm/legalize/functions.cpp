// Builds the functions that TFLM lacks from those that it has.
#include <array>
#include <cmath>
#include <numbers>

#include "emit/tflm/legalize/rules.h"
#include "ops/composite/functions.h"

namespace firn::tflm {
namespace {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;

/// The logit of the normal distribution function. A minimax fit for |x| < 5: its sigmoid is within 2.3e-7.
Value normal_logit(Builder& b, Value x) {
  static constexpr double kFit[] = {1.59576451,     0.0726890352,   -8.94608617e-05,
                                    -0.00010082778, 6.21046606e-06, -1.33335217e-07};
  return ops::mul(b, x, ops::polynomial(b, ops::binary(b, BinaryKind::min, ops::mul(b, x, x), 25.0), kFit));
}

Value holds(Builder& b, BinaryKind comparison, Value x, double bound) { return ops::binary(b, comparison, x, bound); }

Value arc_tangent(Builder& b, Value x) {
  // A minimax fit on [0, 1], within 2.5e-7. Beyond 1, atan(x) = pi/2 - atan(1/x).
  static constexpr double kFit[] = {0.999996112,  -0.333173685,  0.198078194,  -0.132333565,
                                    0.0796239296, -0.0336044357, 0.00681186065};
  const Value size = ops::unary(b, UnaryKind::abs, x);
  const Value up_to_one = ops::binary(b, BinaryKind::min, size, 1.0);
  const Value t = ops::div(b, up_to_one, ops::binary(b, BinaryKind::max, size, 1.0));
  const Value near = ops::mul(b, t, ops::polynomial(b, ops::mul(b, t, t), kFit));
  const Value is_steep = holds(b, BinaryKind::greater, size, 1);
  const Value angle = ops::select(b, is_steep, ops::sub(b, std::numbers::pi / 2, near), near);
  const Value is_negative = holds(b, BinaryKind::less, x, 0);
  return ops::select(b, is_negative, ops::unary(b, UnaryKind::neg, angle), angle);
}

Value arc_tangent(Builder& b, Value y, Value x) {
  const Value zero = ops::scalar_like(b, x, 0);
  const Value is_flat = holds(b, BinaryKind::equal, y, 0);
  const Value slope = ops::select(b, is_flat, zero, ops::div(b, y, x));
  const Value half_turn = ops::select(b, holds(b, BinaryKind::less, y, 0), ops::scalar_like(b, x, -std::numbers::pi),
                                      ops::scalar_like(b, x, std::numbers::pi));
  const Value angle = arc_tangent(b, slope);
  return ops::add(b, angle, ops::select(b, holds(b, BinaryKind::less, x, 0), half_turn, zero));
}

Value float_unary(Builder& b, UnaryKind kind, Value x) {
  const auto apply = [&](UnaryKind function, Value argument) { return ops::unary(b, function, argument); };
  switch (kind) {
    case UnaryKind::sign: {
      const Value positive = ops::cast(b, holds(b, BinaryKind::greater, x, 0), DType::f32);
      return ops::sub(b, positive, ops::cast(b, holds(b, BinaryKind::less, x, 0), DType::f32));
    }
    case UnaryKind::tan: {
      const Value sine = apply(UnaryKind::sin, x);
      return ops::div(b, sine, apply(UnaryKind::cos, x));
    }
    case UnaryKind::asin: {
      const Value rest = ops::sub(b, 1.0, x);
      return arc_tangent(b, ops::div(b, x, apply(UnaryKind::sqrt, ops::mul(b, rest, ops::add(b, x, 1.0)))));
    }
    case UnaryKind::acos: {
      const Value rest = ops::sub(b, 1.0, x);
      return ops::mul(b, arc_tangent(b, apply(UnaryKind::sqrt, ops::div(b, rest, ops::add(b, x, 1.0)))), 2.0);
    }
    case UnaryKind::atan:
      return arc_tangent(b, x);
    case UnaryKind::erf:
      return apply(UnaryKind::tanh, ops::mul(b, normal_logit(b, ops::mul(b, x, std::numbers::sqrt2)), 0.5));
    case UnaryKind::softplus: {
      const Value positive = ops::relu(b, x);
      return ops::add(b, positive,
                      ops::Function{ops::Function::Kind::log1p}.expand(
                          b, {apply(UnaryKind::exp, apply(UnaryKind::neg, apply(UnaryKind::abs, x)))}));
    }
    case UnaryKind::gelu:
      return ops::mul(b, x, apply(UnaryKind::sigmoid, normal_logit(b, x)));
    case UnaryKind::gelu_tanh: {
      constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      const Value logit = ops::mul(b, x, ops::polynomial(b, ops::mul(b, x, x), std::array{kSlope, kSlope * 0.044715}));
      return ops::mul(b, x, apply(UnaryKind::sigmoid, logit));
    }
    default:
      return {};
  }
}

Value int32_unary(Builder& b, UnaryKind kind, Value x) {
  if (kind == UnaryKind::neg) return ops::sub(b, 0.0, x);
  if (kind == UnaryKind::abs) return ops::binary(b, BinaryKind::max, x, ops::sub(b, 0.0, x));
  if (kind == UnaryKind::sign) return ops::clamp(b, x, -1, 1);
  return kind == UnaryKind::floor || kind == UnaryKind::ceil || kind == UnaryKind::round ? x : Value();
}

Value whole_power(Builder& b, Value x, int64_t exponent) {
  if (exponent == 1) return x;
  const Value half = whole_power(b, ops::mul(b, x, x), exponent / 2);
  return exponent % 2 == 0 ? half : ops::mul(b, half, x);
}

/// By products and roots, where the exponent is a small multiple of one half.
Value simple_power(Builder& b, Value x, Value exponent) {
  if (exponent.constant() == nullptr || exponent.type().count() != 1) return {};
  const double y = exponent.constant()->to_floats()[0];
  if (!(std::abs(y) <= 64) || std::floor(2 * y) != 2 * y || (y < 0 && !x.type().is_float())) return {};
  if (y == 0) return ops::filled(b, x.shape(), 1, x.dtype());
  if (y == -0.5) return ops::unary(b, UnaryKind::rsqrt, x);
  const bool is_whole = std::floor(y) == y;
  const Value power =
      whole_power(b, is_whole ? x : ops::unary(b, UnaryKind::sqrt, x), std::lround(std::abs(is_whole ? y : 2 * y)));
  return y > 0 ? power : ops::div(b, 1.0, power);
}

Value float_power(Builder& b, Value x, Value y) {
  const auto exp_log = [&](Value base) {
    return ops::unary(b, UnaryKind::exp, ops::mul(b, ops::unary(b, UnaryKind::log, base), y));
  };
  const Value is_whole = ops::binary(b, BinaryKind::equal, ops::unary(b, UnaryKind::floor, y), y);
  if (is_whole.constant() != nullptr && *is_whole.constant() == Tensor(is_whole.type())) return exp_log(x);
  // A negative base has whole powers only, and the odd ones are negative.
  const Value size = exp_log(ops::select(b, is_whole, ops::unary(b, UnaryKind::abs, x), x));
  const Value is_odd = holds(b, BinaryKind::equal, ops::binary(b, BinaryKind::floor_mod, y, 2.0), 1);
  const Value is_negative = ops::binary(b, BinaryKind::logical_and, is_odd, holds(b, BinaryKind::less, x, 0));
  const Value power = ops::select(b, is_negative, ops::unary(b, UnaryKind::neg, size), size);
  return ops::select(b, holds(b, BinaryKind::equal, y, 0), ops::scalar_like(b, x, 1), power);
}

Value int32_floor_div(Builder& b, Value x, Value y) {
  const Value quotient = ops::div(b, x, y);
  const Value rest = ops::sub(b, x, ops::mul(b, quotient, y));
  const Value rest_sign = ops::clamp(b, rest, -1, 1);
  const Value rounded_up = holds(b, BinaryKind::less, ops::mul(b, rest_sign, ops::clamp(b, y, -1, 1)), 0);
  return ops::sub(b, quotient, ops::cast(b, rounded_up, DType::i32));
}

Value missing_binary(const Site& site, BinaryKind kind) {
  Builder& b = site.b;
  const Value x = site.inputs[0];
  const Value y = site.inputs[1];
  if (kind == BinaryKind::pow) {
    if (const Value power = simple_power(b, x, y)) return ops::broadcast_to(b, power, site.result().shape);
    return x.type().is_float() ? float_power(b, x, y) : Value();
  }
  if (x.type().is_float()) return kind == BinaryKind::atan2 ? arc_tangent(b, x, y) : Value();
  if (kind == BinaryKind::floor_div) return int32_floor_div(b, x, y);
  if (kind == BinaryKind::floor_mod) return ops::sub(b, x, ops::mul(b, int32_floor_div(b, x, y), y));
  if (kind != BinaryKind::prelu) return {};
  const Value positive = ops::binary(b, BinaryKind::max, x, 0.0);
  return ops::add(b, positive, ops::mul(b, ops::binary(b, BinaryKind::min, x, 0.0), y));
}

Value missing_clamp(const Site& site, const ops::Clamp& op) {
  Builder& b = site.b;
  Value x = site.inputs[0];
  // A LEAKY_RELU of slope 1 rescales as RELU does, and limits nothing.
  const Element element = site.result().element();
  if (x.type().element() != element) x = b.add(ops::Unary{UnaryKind::leaky_relu, 1}, {x}, element);
  if (std::isfinite(op.low)) x = b.add(ops::Binary{BinaryKind::max}, {x, ops::scalar_like(b, x, op.low)});
  if (std::isfinite(op.high)) x = b.add(ops::Binary{BinaryKind::min}, {x, ops::scalar_like(b, x, op.high)});
  return x;
}

/// Multiplies the two halves until one element is left.
Value product_along(Builder& b, Value x, int64_t axis) {
  const int64_t size = x.size(axis);
  if (size == 1) return x;
  const int64_t half = size / 2;
  const Value first_half = ops::slice(b, x, axis, 0, half);
  const Value pairs = product_along(b, ops::mul(b, first_half, ops::slice(b, x, axis, half, 2 * half)), axis);
  return size % 2 == 0 ? pairs : ops::mul(b, pairs, ops::slice(b, x, axis, size - 1, size));
}

}  // namespace

Value mend_functions(const Site& site) {
  Builder& b = site.b;
  const Op& op = site.node.op;
  const Value x = site.inputs[0];
  if (const auto* clamp = op.as<ops::Clamp>()) return site.kernel == nullptr ? missing_clamp(site, *clamp) : Value();
  // Otherwise TFLM would keep a transposed copy for good.
  if (const auto* product = op.as<ops::MatMul>(); product != nullptr && !product->transpose_b) {
    return site.redo(ops::MatMul{.transpose_b = true}, {x, ops::move_axis(b, site.inputs[1], -1, -2)});
  }
  if (x.type().is_quantized()) return {};
  if (const auto* softmax = op.as<ops::Softmax>(); softmax != nullptr && softmax->log && softmax->beta != 1) {
    return b.add(ops::Softmax{.log = true}, {ops::mul(b, x, softmax->beta)});
  }
  if (site.kernel != nullptr && site.kernel->takes(tflite::tensor_type(x.dtype()))) return {};
  if (const auto* unary = op.as<ops::Unary>())
    return x.type().is_float() ? float_unary(b, unary->kind, x) : int32_unary(b, unary->kind, x);
  if (const auto* binary = op.as<ops::Binary>()) return missing_binary(site, binary->kind);
  if (const auto* reduce = op.as<ops::Reduce>(); reduce != nullptr && reduce->kind == ops::Reduce::Kind::product) {
    Value product = x;
    for (const int64_t axis : reduce->axes) product = product_along(b, product, axis);
    return product;
  }
  return {};
}

}  // namespace firn::tflm
