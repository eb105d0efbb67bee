// The arithmetic of TFLM's Signal library, which makes features of audio. Its integers have no scale, and wrap
// unless said otherwise. All operands are vectors, except where a shape is given.
#pragma once

#include <array>

#include "ir/op.h"

namespace firn::ops::tflm_signal {

/// (int16 [...], int16 weights) -> int16. Multiplies by the weights, which repeat; shifts right, and saturates.
struct Window {
  static constexpr std::string_view kName = "signal_window";
  static constexpr Traits kTraits{.grid = Grid::none};

  int32_t shift = 0;

  [[nodiscard]] std::string attributes() const { return std::to_string(shift); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// int16 -> (int16, int32 scalar). Shifts left as far as the greatest magnitude allows, and says how far.
struct AutoScale {
  static constexpr std::string_view kName = "signal_auto_scale";
  static constexpr Traits kTraits{.grid = Grid::none};

  [[nodiscard]] std::string attributes() const { return ""; }
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
};

/// [..., up to length] -> [..., length + 2], pairs of real and imaginary parts; or back. On int16, int32 or float.
/// Integers are divided by the length in both directions, and floats on the way back.
struct Fft {
  static constexpr std::string_view kName = "signal_fft";
  static constexpr Traits kTraits{.grid = Grid::none};

  int64_t length = 4;
  bool inverse = false;

  /// The tables of a complex FFT of half the length, by decimation in time.
  struct Plan {
    std::vector<int64_t> radices;  // of the stages, the last one first
    std::vector<int64_t> places;   // of each input before the first stage
    Tensor twiddles;
    Tensor split_twiddles;  // that part the halves of a real signal
  };
  [[nodiscard]] Plan plan(DType dtype) const;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// int16 pairs -> uint32 [size]: the squared magnitudes from `first` up to `end`, and else 0.
struct Energy {
  static constexpr std::string_view kName = "signal_energy";
  static constexpr Traits kTraits{.grid = Grid::none};

  int64_t first = 0;
  int64_t end = 0;
  int64_t size = 0;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// (uint32, weights, unweights, starts, weight starts, widths) -> uint64. The tables are int16 constants, whose bands
/// lie inside the others. Channel i is the sum of band i by the unweights and band i + 1 by the weights.
struct FilterBank {
  static constexpr std::string_view kName = "signal_filter_bank";
  static constexpr Traits kTraits{.grid = Grid::none};

  [[nodiscard]] std::string attributes() const { return ""; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// (uint64, int32 scalar) -> uint32: the nearest root, shifted right by the scalar.
struct SquareRoot {
  static constexpr std::string_view kName = "signal_square_root";
  static constexpr Traits kTraits{.grid = Grid::none};

  [[nodiscard]] std::string attributes() const { return ""; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// (uint32, uint32 estimate) -> (uint32, uint32 estimate). Follows the noise with a running mean, and subtracts it.
struct SubtractNoise {
  static constexpr std::string_view kName = "signal_subtract_noise";
  static constexpr Traits kTraits{.grid = Grid::none};

  std::array<int32_t, 2> new_weights = {};  // of the input in the mean, for even and odd channels
  std::array<int32_t, 2> old_weights = {};
  int32_t least_share = 0;    // of the input, that always remains
  int32_t estimate_bits = 0;  // the fractional ones of the estimate
  int32_t weight_bits = 0;    // and of the weights and the share
  bool clamps = false;        // the estimate never exceeds the input

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
};

/// (uint32, uint32 noise, int16 table) -> uint32. Per-channel amplitude normalization: multiplies by the gain that the
/// table gives for the noise, shifts right, and squashes small results.
struct Pcan {
  static constexpr std::string_view kName = "signal_pcan";
  static constexpr Traits kTraits{.grid = Grid::none};
  static constexpr int64_t kTableSize = 125;

  int32_t shift = 0;

  [[nodiscard]] std::string attributes() const { return std::to_string(shift); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// uint32 -> int16: `scale` times the natural logarithm of the input shifted left, saturating.
struct Log {
  static constexpr std::string_view kName = "signal_log";
  static constexpr Traits kTraits{.grid = Grid::none};

  int32_t shift = 0;
  int32_t scale = 1;

  /// log2(1 + x) - x in units of 2^-16, at each 128th from 0 to 1.
  static std::vector<int64_t> corrections();

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops::tflm_signal
