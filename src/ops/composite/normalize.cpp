#include "ops/composite/normalize.h"

#include <algorithm>
#include <cmath>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "support/text.h"

namespace firn::ops {
namespace {

Value normalize_floats(Builder& b, const Normalize& op, Value x) {
  if (op.centred) x = sub(b, x, reduce(b, Reduce::Kind::mean, x, op.axes, true));
  const Value variance = reduce(b, Reduce::Kind::mean, mul(b, x, x), op.axes, true);
  return mul(b, x, unary(b, Unary::Kind::rsqrt, add(b, variance, op.epsilon)));
}

/// No difference of two inputs is over 255 steps, nor a deviation over half of that, so nothing saturates.
Value normalize_int8(Builder& b, const Normalize& op, Value input, const Element& result) {
  const auto grid = [](float scale) { return Element{DType::i16, Quant::uniform(scale, 0)}; };
  const float step = input.quant().scale();
  const Reduce mean{Reduce::Kind::mean, op.axes};
  const Binary product{Binary::Kind::mul};

  Value x = convert(b, input, grid(step / 64));
  if (op.centred) x = b.add(Binary{Binary::Kind::sub}, {x, b.add(mean, {x})});
  const Value squares = b.add(product, {x, x}, grid(2 * step * step));
  const Value variance = convert(b, b.add(mean, {squares}, grid((op.centred ? 0.5F : 2) * step * step)), {});
  // A deviation of under half a step is rounding noise.
  const float least = step * step / 4;
  const Value inverse = unary(b, Unary::Kind::rsqrt, add(b, binary(b, Binary::Kind::max, variance, least), op.epsilon));
  const Value factor = convert(b, inverse, grid(1 / std::sqrt(least + op.epsilon) / 32000));
  return convert(b, b.add(product, {x, factor}, grid(result.quant.scale())), result);
}

}  // namespace

std::string Normalize::attributes() const {
  return fmt::format("axes=[{}] epsilon={}{}", join(axes, ","), epsilon, centred ? "" : " rms");
}

Traits Normalize::traits() const { return {Grid::own, Reach::axes, Reduce{.axes = axes}.traits().axes}; }

Value Normalize::expand(Builder& b, const Values& inputs, const Element& result) const {
  constexpr int64_t kLongestInt16Sum = 1 << 16;
  expect_inputs(kName, types_of(inputs), 1);
  const Value x = inputs[0];
  expect_real(kName, x.type(), {DType::i8, DType::i16});
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.size(axis);
  // The squares of a tiny or a huge step are no scales.
  const bool narrow = x.dtype() == DType::i8 && count <= kLongestInt16Sum && epsilon >= 0 &&
                      std::abs(std::ilogb(x.quant().scale())) < 50;
  if (narrow) return normalize_int8(b, *this, x, result);
  return convert(b, normalize_floats(b, *this, convert(b, x, {})), result);
}

Value normalize(Builder& b, Value x, const Axes& axes, float epsilon, bool centred) {
  Axes all;
  for (const int64_t axis : axes) all.push_back(normalize_axis(axis, x.rank()));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return b.add(Normalize{all, epsilon, centred}, {x});
}

std::string LocalResponse::attributes() const {
  return fmt::format("before={} after={} bias={} alpha={} beta={}", before, after, bias, alpha, beta);
}

Value LocalResponse::expand(Builder& b, const Values& inputs) const {
  expect_inputs(kName, types_of(inputs), 1);
  const Value x = inputs[0];
  if (before < 0 || after < 0) throw error("bad-attribute", "{} has a window of negative size", kName);
  // The sums over neighbouring channels, as a convolution along a row of them.
  const int64_t channels = x.size(-1);
  WindowAxis row{.pad_before = std::min(before, channels), .pad_after = std::min(after, channels)};
  row.size = row.pad_before + 1 + row.pad_after;
  const Value squares = reshape(b, mul(b, x, x), {1, -1, channels, 1});
  const Value sums = conv(b, squares, filled(b, {1, 1, row.size, 1}, alpha), filled(b, {1}, bias), {.x = row});
  return mul(b, x, binary(b, Binary::Kind::pow, reshape(b, sums, x.shape()), -beta));
}

}  // namespace firn::ops
