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
/// with no zero point. If the signal or the result is quantized, the arithmetic is fixed point, and a kernel must give
/// the same bytes. Else it is real, and a kernel must agree up to rounding. The expansion is always real.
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
  [[nodiscard]] bool is_fixed_point() const;
  [[nodiscard]] int64_t bins() const { return length / 2 + 1; }
  [[nodiscard]] WindowAxis frames(const Type& window) const { return {window.count(), hop}; }

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  /// Two small matrix products for each frame, for formats without an FFT.
  Value expand(Builder& b, const Values& inputs) const;
  void evaluate_in_fixed_point(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
