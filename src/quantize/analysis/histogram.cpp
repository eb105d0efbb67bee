#include "quantize/analysis/histogram.h"

#include <bit>
#include <cmath>
#include <vector>

namespace firn::quantize {
namespace {

constexpr int kBinShift = 19;  // leaves a float's exponent and four bits of its fraction
constexpr int kFirstBin = std::bit_cast<int32_t>(1 / kHuge) >> kBinShift;

struct Mass {
  float value;
  double count;
};

double squared_error(const std::vector<Mass>& masses, Interval range) {
  const double step = range.width() / 255.0;
  double sum = 0;
  for (const auto [value, count] : masses) {
    const double clipped = value - range.clamp(value);
    sum += count * (clipped * clipped + std::min(step * step / 12, double{value} * value));
  }
  return sum;
}

}  // namespace

float Histogram::lower_edge(int bin) { return std::bit_cast<float>((bin + kFirstBin) << kBinShift); }

template <typename Visit>
void Histogram::for_each_bin(const Visit& visit) const {
  const auto middle = [](int bin) { return (lower_edge(bin) + lower_edge(bin + 1)) / 2; };
  for (int bin = kBins - 1; bin > 0; --bin) {
    if (counts_[1][bin] > 0) visit(-middle(bin), counts_[1][bin]);
  }
  for (int bin = 1; bin < kBins; ++bin) {
    if (counts_[0][bin] > 0) visit(middle(bin), counts_[0][bin]);
  }
}

void Histogram::add(std::span<const float> values) {
  Interval ordinary = ordinary_;
  for (const float value : values) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const int bin = static_cast<int>((bits & 0x7FFFFFFF) >> kBinShift) - kFirstBin;
    if (bin < kBins) {
      ++counts_[bits >> 31][std::max(bin, 0)];
      ordinary = ordinary.with(value);
    } else if (std::isnan(value)) {
      has_nan_ = true;
    } else {
      extremes_ = extremes_.with(value);
    }
  }
  ordinary_ = ordinary;
  extremes_ = extremes_.hull(ordinary);
}

Interval Histogram::full_range(Interval needed) const {
  Interval range;
  for (const float bound : {extremes_.low, ordinary_.low, ordinary_.high, extremes_.high}) {
    if (!extremes_.empty() && std::abs(needed.clamp(bound)) < kHuge) range = range.with(needed.clamp(bound));
  }
  return range;
}

Interval Histogram::best_range(Interval needed) const {
  if (full_range(needed).empty()) return {};
  const Interval full = full_range(needed).with(0);
  std::vector<Mass> masses;
  for_each_bin([&](float value, int64_t count) { masses.push_back({full.clamp(value), static_cast<double>(count)}); });

  constexpr int kCandidates = 48;
  constexpr float kShrink = 0.97F;
  Interval best = full;
  double least = squared_error(masses, best);
  for (float Interval::* bound : {&Interval::high, &Interval::low, &Interval::high}) {
    Interval candidate = best;
    candidate.*bound = full.*bound;
    for (int i = 0; i < kCandidates && full.*bound != 0; ++i, candidate.*bound *= kShrink) {
      const double cost = squared_error(masses, candidate);
      if (cost < least) std::tie(best, least) = std::pair(candidate, cost);
    }
  }
  return best;
}

float Histogram::dynamic_range() const {
  int64_t total = 0;
  for (int bin = 0; bin < kBins; ++bin) total += counts_[0][bin] + counts_[1][bin];
  int64_t below = 0;
  for (int bin = 0; bin < kBins; ++bin) {
    below += counts_[0][bin] + counts_[1][bin];
    if (below * 100 > total) return extremes_.magnitude() / lower_edge(bin);
  }
  return 1;
}

}  // namespace firn::quantize
