// The distribution of a tensor's values, in a fixed amount of memory.
#pragma once

#include <array>
#include <span>

#include "quantize/grid.h"

namespace firn::quantize {

/// The bins are spaced as floats are, so no range need be known beforehand, and the order of the data has no effect.
class Histogram {
 public:
  void add(std::span<const float> values);

  /// The least and the greatest value, infinities included.
  [[nodiscard]] Interval extremes() const { return extremes_; }
  /// The same once the values are clamped to `needed`, without those that are still huge.
  [[nodiscard]] Interval full_range(Interval needed) const;
  /// The range whose int8 grid should have the least squared error, of clipping and rounding together, on more data
  /// of this kind. It is narrower than the full one after many values, and wider after few.
  [[nodiscard]] Interval best_range(Interval needed) const;
  /// The greatest magnitude over the one that all but a hundredth of the values exceed.
  [[nodiscard]] float dynamic_range() const;
  [[nodiscard]] bool has_nan() const { return has_nan_; }

 private:
  static constexpr int kBinsPerOctave = 16;
  static constexpr int kOctaves = 80;  // from 1 / kHuge to kHuge
  static constexpr int kBins = kOctaves * kBinsPerOctave;

  static float lower_edge(int bin);
  /// Calls `visit` with the middle and the count of each bin that is not empty, in ascending order. Zeros have none.
  template <typename Visit>
  void for_each_bin(const Visit& visit) const;

  std::array<std::array<int64_t, kBins>, 2> counts_{};  // of positive and negative values; bin 0 holds the zeros
  Interval extremes_;
  Interval ordinary_;  // without huge values
  bool has_nan_ = false;
};

}  // namespace firn::quantize
