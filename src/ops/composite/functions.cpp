#include "ops/composite/functions.h"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/build.h"
#include "ops/detail/checks.h"

namespace firn::ops {
namespace {

/// `series` near 0, where `closed` loses its digits.
Value by_series_near_zero(Builder& b, Value x, Value series, Value closed) {
  return select(b, binary(b, Binary::Kind::less, unary(b, Unary::Kind::abs, x), 0.25), series, closed);
}

Value log_of_one_plus(Builder& b, Value x) {
  // 2 atanh(t / 2), whose series is short.
  const Value t = div(b, x, add(b, mul(b, x, 0.5), 1.0));
  const Value series = mul(b, t, polynomial(b, mul(b, t, t), std::array{1.0, 1.0 / 12, 1.0 / 80, 1.0 / 448}));
  return by_series_near_zero(b, x, series, unary(b, Unary::Kind::log, add(b, x, 1.0)));
}

Value exp_less_one(Builder& b, Value x) {
  const Value series = mul(b, x, polynomial(b, x, std::array{1.0, 0.5, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720}));
  return by_series_near_zero(b, x, series, sub(b, unary(b, Unary::Kind::exp, x), 1.0));
}

/// (e^x + e^-x) / 2, or their difference.
Value half_of_exponentials(Builder& b, Binary::Kind combination, Value x) {
  const Value falling = unary(b, Unary::Kind::exp, unary(b, Unary::Kind::neg, x));
  return mul(b, binary(b, combination, unary(b, Unary::Kind::exp, x), falling), 0.5);
}

/// Laplace's continued fraction keeps the digits of the tail.
Value one_less_erf(Builder& b, Value x) {
  Value fraction = x;
  for (int k = 12; k > 0; --k) fraction = add(b, div(b, 0.5 * k, fraction), x);
  const Value bell = unary(b, Unary::Kind::exp, unary(b, Unary::Kind::neg, mul(b, x, x)));
  const Value tail = div(b, mul(b, bell, std::numbers::inv_sqrtpi), fraction);
  const Value closed = sub(b, 1.0, unary(b, Unary::Kind::erf, x));
  return select(b, binary(b, Binary::Kind::less, x, 1.75), closed, tail);
}

}  // namespace

std::string Function::attributes() const {
  static constexpr std::string_view kNames[] = {"log1p", "expm1", "sinh",     "cosh", "asinh", "acosh",
                                                "atanh", "erfc",  "softsign", "mish", "selu",  "celu"};
  static_assert(std::size(kNames) == static_cast<size_t>(Kind::celu) + 1);
  std::string text(kNames[static_cast<size_t>(kind)]);
  if (kind >= Kind::selu) text += fmt::format(" alpha={}", alpha);
  return kind == Kind::selu ? text + fmt::format(" scale={}", scale) : text;
}

Value Function::expand(Builder& b, const Values& inputs) const {
  expect_inputs(attributes(), types_of(inputs), 1);
  const Value x = inputs[0];
  expect_real(attributes(), x.type(), {});
  const auto root = [&](Value of) { return unary(b, Unary::Kind::sqrt, of); };
  // The formulas of the odd functions cancel for negative x, so they work on its size.
  const Value size = unary(b, Unary::Kind::abs, x);
  const auto with_sign = [&](Value y) { return mul(b, unary(b, Unary::Kind::sign, x), y); };
  switch (kind) {
    case Kind::log1p:
      return log_of_one_plus(b, x);
    case Kind::expm1:
      return exp_less_one(b, x);
    case Kind::sinh: {
      const Value series = mul(b, x, polynomial(b, mul(b, x, x), std::array{1.0, 1.0 / 6, 1.0 / 120}));
      return by_series_near_zero(b, x, series, half_of_exponentials(b, Binary::Kind::sub, x));
    }
    case Kind::cosh:
      return half_of_exponentials(b, Binary::Kind::add, x);
    case Kind::asinh: {
      const Value bounded = binary(b, Binary::Kind::min, size, 1e9);  // beyond, the share is 1
      const Value share = div(b, bounded, add(b, root(add(b, mul(b, bounded, bounded), 1.0)), 1.0));
      return with_sign(log_of_one_plus(b, mul(b, size, add(b, share, 1.0))));
    }
    case Kind::acosh: {
      const Value excess = sub(b, x, 1.0);
      const Value lower_root = root(excess);
      return log_of_one_plus(b, add(b, excess, mul(b, lower_root, root(add(b, x, 1.0)))));
    }
    case Kind::atanh: {
      const Value twice = mul(b, size, 2.0);
      return with_sign(mul(b, log_of_one_plus(b, div(b, twice, sub(b, 1.0, size))), 0.5));
    }
    case Kind::erfc:
      return one_less_erf(b, x);
    case Kind::softsign:
      return div(b, x, add(b, size, 1.0));
    case Kind::mish:
      return mul(b, x, unary(b, Unary::Kind::tanh, unary(b, Unary::Kind::softplus, x)));
    case Kind::selu:
      return mul(b, leaky_relu(b, unary(b, Unary::Kind::elu, x), alpha), scale);
    case Kind::celu:
      break;
  }
  if (alpha == 0) throw error("bad-attribute", "celu has an alpha of 0");
  if (alpha > 0) return mul(b, unary(b, Unary::Kind::elu, div(b, x, alpha)), alpha);
  const Value positive = relu(b, x);
  return add(b, positive, mul(b, exp_less_one(b, div(b, clamp(b, x, -INFINITY, 0), alpha)), alpha));
}

Value function(Builder& b, Function::Kind kind, Value x) { return b.add(Function{kind}, {x}); }

Value elu(Builder& b, Value x, float alpha) {
  return alpha == 1 ? unary(b, Unary::Kind::elu, x) : b.add(Function{Function::Kind::selu, alpha, 1}, {x});
}

Value leaky_relu(Builder& b, Value x, float slope) { return b.add(Unary{Unary::Kind::leaky_relu, slope}, {x}); }

Value swish(Builder& b, Value x, float alpha) { return mul(b, x, unary(b, Unary::Kind::sigmoid, mul(b, x, alpha))); }

Value thresholded_relu(Builder& b, Value x, float threshold) {
  return select(b, binary(b, Binary::Kind::greater, x, threshold), x, scalar_like(b, x, 0));
}

Value polynomial(Builder& b, Value u, std::span<const double> coefficients) {
  Value sum = scalar_like(b, u, coefficients.back());
  for (size_t k = coefficients.size() - 1; k-- > 0;) sum = add(b, mul(b, u, sum), coefficients[k]);
  return sum;
}

}  // namespace firn::ops
