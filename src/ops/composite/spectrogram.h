// The front end of an audio or vibration model, from samples to a spectrum. See docs/audio.md.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ops/window.h"

namespace firn::ops {

/// (signal [B, T], window [L], bank [bands, bins] or none) -> [B, frames, bins or bands], and an axis of 2 if complex.
///
/// A frame is L samples times the window, filled up with zeros to `length`. Its transform has length / 2 + 1 bins.
/// The window and the bank are float constants, and the bank has no negative weight. The signal is float, or int16
/// with no zero point. The arithmetic is real: a kernel must agree only up to rounding.
struct Spectrogram {
  static constexpr std::string_view kName = "spectrogram";

  enum class Kind : uint8_t { complex, power, magnitude };
  /// ln(max(x + offset, floor)), after the bank.
  struct Logarithm {
    float offset = 0;
    float floor = 0;
  };

  int64_t length = 4;  // a multiple of 4
  int64_t hop = 1;
  Kind kind = Kind::complex;
  std::optional<Logarithm> logarithm;
  Element result;
  bool quantized_signal = false;

  /// The quantizer leaves it float; a later pass joins it with the conversions on both sides.
  [[nodiscard]] Traits traits() const { return {quantized_signal ? Grid::fixed : Grid::none}; }
  [[nodiscard]] int64_t bins() const { return length / 2 + 1; }
  [[nodiscard]] WindowAxis frames(const Type& window) const { return {window.count(), hop}; }

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  /// Two small matrix products for each frame, for formats without an FFT.
  Value expand(Builder& b, const Values& inputs) const;
};

/// Ascending, each as often as it divides `n`.
std::vector<int64_t> prime_factors(int64_t n);

}  // namespace firn::ops
