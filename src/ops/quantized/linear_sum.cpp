#include "ops/quantized/linear_sum.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/fixed_point.h"

namespace firn::ops {
namespace {

/// For one pair of operands, a bound on the constant that goes with the nearest factors.
struct PairBound {
  int32_t a = 0;
  int32_t b = 0;
  int64_t constant = 0;
};

/// Each stored value on the scale that both operands share.
std::array<int32_t, 256> aligned_values(const Type& type, int32_t shift, Multiplier m) {
  std::array<int32_t, 256> values{};
  for (int32_t i = 0; i < 256; ++i) values[i] = rescale((i - 128 - type.quant.zero_point()) * (1 << shift), m);
  return values;
}

}  // namespace

std::optional<LinearSum> fit_linear_sum(const Binary& op, const Type& a, const Type& b, const Type& result) {
  constexpr int32_t kMostChange = 3;  // of a factor
  const int32_t sign = op.kind == Binary::Kind::sub ? -1 : 1;
  const SumScaling scaling = sum_scaling(a, b, result, sign < 0);
  const double left = double{a.quant.scale()} / result.quant.scale();
  const double right = sign * double{b.quant.scale()} / result.quant.scale();
  const int32_t zero = result.quant.zero_point();
  const double middle = zero + 0.5 - left * a.quant.zero_point() - right * b.quant.zero_point();
  const double reach = 128 * (left + std::abs(right)) + std::abs(middle) + 1;
  if (!(reach < 0x1p14) || scaling.result.exponent > 0) return std::nullopt;
  const int32_t shift = std::min(30 - std::ilogb(reach), 28);
  const int64_t near_left = std::llround(std::ldexp(left, shift));
  const int64_t near_right = std::llround(std::ldexp(right, shift));
  const int64_t near_constant = std::llround(std::ldexp(middle, shift));

  // Only the few pairs whose sum is close to a rounding boundary can decide.
  constexpr int64_t kClose = 4096;
  constexpr int64_t kSlack = kClose - 256 * kMostChange - 1;
  std::vector<PairBound> floors;
  std::vector<PairBound> ceilings;
  const auto [low, high] = stored_bounds(op.activation, result);
  const auto lefts = aligned_values(a, scaling.shift, scaling.a);
  const auto rights = aligned_values(b, scaling.shift, scaling.b);
  for (int32_t x = -128; x < 128; ++x) {
    for (int32_t y = -128; y < 128; ++y) {
      const int64_t stored =
          std::clamp(rescale(lefts[x + 128] + sign * rights[y + 128], scaling.result) + zero, low, high);
      const int64_t least = stored * (int64_t{1} << shift) - x * near_left - y * near_right;
      const int64_t most = least + (int64_t{1} << shift) - 1;
      if (stored > low && least > near_constant - kClose) floors.push_back({x, y, least});
      if (stored < high && most < near_constant + kClose) ceilings.push_back({x, y, most});
    }
  }
  for (int32_t more_left = -kMostChange; more_left <= kMostChange; ++more_left) {
    for (int32_t more_right = -kMostChange; more_right <= kMostChange; ++more_right) {
      const auto bound = [&](const PairBound& pair) {
        return pair.constant - pair.a * more_left - pair.b * more_right;
      };
      int64_t least = near_constant - kSlack;
      int64_t most = near_constant + kSlack;
      for (const PairBound& pair : floors) least = std::max(least, bound(pair));
      for (const PairBound& pair : ceilings) most = std::min(most, bound(pair));
      if (least > most) continue;
      return LinearSum{static_cast<int32_t>(near_left + more_left), static_cast<int32_t>(near_right + more_right),
                       static_cast<int32_t>(least), shift};
    }
  }
  return std::nullopt;
}

}  // namespace firn::ops
