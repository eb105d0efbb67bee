// The constants of a spectrogram's FFT, which its kernels share with its fixed-point evaluator.
#pragma once

#include <vector>

#include "ir/tensor.h"

namespace firn::ops {

/// Ascending, each as often as it divides `n`.
std::vector<int64_t> prime_factors(int64_t n);

/// A real transform as a complex FFT of half its length, by decimation in frequency.
struct FftPlan {
  int64_t points = 0;
  std::vector<int64_t> radices;  // the odd factors, then fours, then any two that is left

  explicit FftPlan(int64_t length);

  /// Whether the indices fit int16, and a butterfly's values the stack.
  [[nodiscard]] bool is_practical() const;
  /// Where the passes leave a frequency: at its digits reversed.
  [[nodiscard]] int64_t place_of(int64_t frequency) const;
  /// cos(pi i / points), for i from 0 to `points`.
  [[nodiscard]] std::vector<double> cosines() const;
};

/// Each of `integers` stands for itself times 2^exponent.
struct FixedTable {
  std::vector<int64_t> integers;
  int32_t exponent = 0;
};

/// The window times the scale of the samples, and times the half that the real transform takes.
std::vector<double> scaled_window(const Type& signal, const Tensor& window);
/// No bin exceeds the sum of the window, so that is brought to just under 2^31.
FixedTable fixed_window(const std::vector<double>& window);
/// As fractions of 2^31.
FixedTable fixed_cosines(const FftPlan& plan);

/// A row of a filter bank, from its first weight that is not 0 to its last.
struct Band {
  int64_t first = 0;
  std::vector<double> weights;

  /// In 16 bits without a sign.
  [[nodiscard]] FixedTable fixed_weights() const;
};

std::vector<Band> bands_of(const Tensor& bank);

}  // namespace firn::ops
