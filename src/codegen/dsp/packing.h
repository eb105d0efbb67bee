// Lays out weights and scales in the order in which the DSP kernels load them.
#pragma once

#include <array>

#include "codegen/drivers/drivers.h"

namespace firn::codegen::dsp {

/// Little-endian words.
class Stream {
 public:
  void word(int64_t value);
  void bytes(const std::array<int64_t, 4>& values);
  /// The doubled mantissas of four channels, then a word with their shifts.
  void four_scales(const Product& layer, int64_t first);
  [[nodiscard]] const std::string& data() const { return data_; }

 private:
  std::string data_;
};

// The forms in which FIRN_REQUANTIZE (codegen/dsp/assembly.c.h) takes a layer's scaling.
inline int64_t doubled_mantissa(const Product& layer, int64_t channel) {
  return 2LL * layer.multipliers[channel].mantissa;
}
inline int64_t shift_less_one(const Product& layer, int64_t channel) {
  const int32_t exponent = layer.multipliers[channel].exponent;
  return exponent < 0 ? -exponent - 1 : 0x80 + exponent;
}
inline int64_t rounding_offset(const Product& layer) { return 2 * layer.output_zero + 1; }
Bindings clamp_macros(const Product& layer);

/// Packs a layer's weights for SMLAD, in the plain or the scaled form (codegen/dsp/patches.c.h).
class Packer {
 public:
  /// The scaled form is used if it is `wanted` and exact.
  Packer(const Product& layer, bool wanted) : layer_(layer), scaled_(wanted && fits_scaled(layer)) {}

  /// Whether no sum can leave 24 bits, and each pair of weights fits a halfword.
  static bool fits_scaled(const Product& layer);

  [[nodiscard]] bool scaled() const { return scaled_; }
  [[nodiscard]] int32_t bias(int64_t channel) const;
  /// The channel's weights for the inputs from 4 * `step`.
  [[nodiscard]] int64_t word(int64_t channel, int64_t step) const;

 private:
  const Product& layer_;
  bool scaled_;
};

}  // namespace firn::codegen::dsp
