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

/// One end of a distribution. A second data set of the same size would have about one value beyond the last seen.
struct Tail {
  float last = 0;   // the greatest magnitude seen
  float decay = 0;  // the distance over which the density falls by a factor of e

  /// From the masses in order from this end inwards; `sign` is that of its values.
  template <typename Iterator>
  static Tail fit(Iterator mass, const Iterator& end, float bound, float sign) {
    constexpr double kOutermost = 16;
    constexpr double kMeanGap = 2.4;  // in decays, from the last of 16 exponential values to their mean
    double count = 0;
    double gaps = 0;
    // Many values in the last bin mean a hard limit, such as that of a pixel or a sigmoid.
    if (mass == end || mass->count >= kOutermost) return {sign * bound, 0};
    for (; mass != end && count < kOutermost && sign * mass->value > 0; ++mass) {
      const double taken = std::min(mass->count, kOutermost - count);
      count += taken;
      gaps += taken * sign * (bound - mass->value);
    }
    return {sign * bound, count > 0 ? static_cast<float>(gaps / count / kMeanGap) : 0};
  }

  /// The expected squared error of that value, if it is clipped at the magnitude `limit`.
  [[nodiscard]] double unseen_error(float limit) const {
    const double inside = last - limit;
    if (decay == 0) return 0;
    if (inside > 0) return inside * inside + 2 * inside * decay + 2.0 * decay * decay;
    return 2.0 * decay * decay * std::exp(inside / decay);
  }
  [[nodiscard]] float furthest() const { return last + 4 * decay; }
};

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

  const Tail lower = full.low > needed.low ? Tail::fit(masses.begin(), masses.end(), full.low, -1) : Tail{-full.low};
  const Tail upper =
      full.high < needed.high ? Tail::fit(masses.rbegin(), masses.rend(), full.high, 1) : Tail{full.high};
  const Interval widest = full.with(needed.clamp(-lower.furthest())).with(needed.clamp(upper.furthest()));
  const auto cost_of = [&](Interval range) {
    return squared_error(masses, range) + lower.unseen_error(-range.low) + upper.unseen_error(range.high);
  };

  constexpr int kCandidates = 56;
  constexpr float kShrink = 0.97F;
  Interval best = full;
  double least = cost_of(best);
  for (float Interval::* bound : {&Interval::high, &Interval::low, &Interval::high}) {
    Interval candidate = best;
    candidate.*bound = widest.*bound;
    for (int i = 0; i < kCandidates && widest.*bound != 0; ++i, candidate.*bound *= kShrink) {
      const double cost = cost_of(candidate);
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
