#pragma once

#include "quantize/grid.h"

namespace firn::quantize {

/// Sums of squares, for a signal-to-quantization-noise ratio.
struct Noise {
  double signal = 0;
  double error = 0;

  /// Compares the real values of two tensors, each clamped to `needed`. Where `exact` is not finite, it is skipped.
  static Noise between(const Tensor& exact, const Tensor& approximate, Interval needed = Interval::everything());

  Noise& operator+=(const Noise& other);
  /// Within +-150 dB.
  [[nodiscard]] double sqnr_db() const;
};

/// The real values of a tensor with one scale, or none.
std::vector<float> real_values(const Tensor& tensor);

}  // namespace firn::quantize
