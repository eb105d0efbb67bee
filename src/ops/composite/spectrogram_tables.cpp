#include "ops/composite/spectrogram_tables.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace firn::ops {
namespace {

FixedTable fixed_table(const std::vector<double>& values, int32_t exponent, int64_t limit) {
  FixedTable table{.exponent = exponent};
  for (const double value : values) {
    table.integers.push_back(std::clamp<int64_t>(std::llround(std::ldexp(value, -exponent)), -limit, limit));
  }
  return table;
}

/// Of the least power of two above `x`.
int32_t exponent_above(double x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return exponent;
}

}  // namespace

std::vector<int64_t> prime_factors(int64_t n) {
  std::vector<int64_t> factors;
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    for (; n % factor == 0; n /= factor) factors.push_back(factor);
  }
  if (n > 1) factors.push_back(n);
  return factors;
}

FftPlan::FftPlan(int64_t length) : points(length / 2), radices(prime_factors(points)) {
  const auto twos = std::erase(radices, 2);
  radices.insert(radices.end(), twos / 2, 4);
  radices.insert(radices.end(), twos % 2, 2);
}

bool FftPlan::is_practical() const { return points <= 8192 && std::ranges::max(radices) <= 31; }

int64_t FftPlan::place_of(int64_t frequency) const {
  int64_t place = 0;
  int64_t span = points;
  for (const int64_t radix : radices) {
    span /= radix;
    place += frequency % radix * span;
    frequency /= radix;
  }
  return place;
}

std::vector<double> FftPlan::cosines() const {
  std::vector<double> values;
  for (int64_t i = 0; i <= points; ++i) {
    // As a sine, so that the middle one is exactly 0.
    values.push_back(std::sin(std::numbers::pi * (0.5 - static_cast<double>(i) / static_cast<double>(points))));
  }
  return values;
}

std::vector<double> scaled_window(const Type& signal, const Tensor& window) {
  std::vector<double> weights;
  for (const float weight : window.data<float>()) {
    weights.push_back(0.5 * weight * (signal.is_quantized() ? signal.quant.scale() : 1));
  }
  return weights;
}

FixedTable fixed_window(const std::vector<double>& window) {
  constexpr double kMargin = 1.01;  // for rounding
  double sum = 0;
  for (const double weight : window) sum += std::abs(weight);
  return fixed_table(window, exponent_above(kMargin * sum) - 31, INT32_MAX);
}

FixedTable fixed_cosines(const FftPlan& plan) { return fixed_table(plan.cosines(), -31, INT32_MAX); }

FixedTable Band::fixed_weights() const {
  return fixed_table(weights, exponent_above(std::ranges::max(weights)) - 16, UINT16_MAX);
}

std::vector<Band> bands_of(const Tensor& bank) {
  const int64_t bins = bank.shape()[1];
  std::vector<Band> bands;
  for (int64_t index = 0; index < bank.shape()[0]; ++index) {
    const auto row = bank.data<float>().subspan(index * bins, bins);
    int64_t first = 0;
    int64_t end = bins;
    while (end > 1 && row[end - 1] == 0) --end;
    while (first + 1 < end && row[first] == 0) ++first;
    bands.push_back({first, {row.begin() + first, row.begin() + end}});
  }
  return bands;
}

}  // namespace firn::ops
