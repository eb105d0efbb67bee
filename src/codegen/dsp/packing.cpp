#include "codegen/dsp/packing.h"

namespace firn::codegen::dsp {

void Stream::word(int64_t value) { bytes({value, value >> 8, value >> 16, value >> 24}); }

void Stream::bytes(const std::array<int64_t, 4>& values) {
  for (const int64_t value : values) data_ += static_cast<char>(value);
}

void Stream::four_scales(const Product& layer, int64_t first) {
  for (int64_t channel = first; channel < first + 4; ++channel) word(doubled_mantissa(layer, channel));
  for (int64_t channel = first; channel < first + 4; ++channel)
    data_ += static_cast<char>(shift_less_one(layer, channel));
}

Bindings clamp_macros(const Product& layer) {
  return {{"FIRN_NEGATIVE", layer.keeps_negatives() ? 1 : 0},
          {"FIRN_SHIFTS_LEFT", layer.shifts_right() ? 0 : 1},
          {"FIRN_LOW", layer.low},
          {"FIRN_HIGH", layer.high}};
}

bool Packer::fits_scaled(const Product& layer) {
  constexpr int64_t kLimit = 1 << 23;
  const int64_t depth = layer.depth();
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    int64_t least = layer.biases[channel];
    int64_t most = least;
    for (int64_t index = 0; index < depth; ++index) {
      const int64_t weight = layer.weight(channel, index);
      if (weight == -128 && index % 2 == 0 && layer.weight(channel, index + 1) < 0) return false;
      least += weight * (weight < 0 ? 127 : -128);
      most += weight * (weight < 0 ? -128 : 127);
    }
    if (least < -kLimit || most >= kLimit) return false;
  }
  return true;
}

int32_t Packer::bias(int64_t channel) const {
  if (!scaled_) return layer_.biases[channel];
  int64_t bias = 256LL * layer_.biases[channel];
  for (int64_t index = 1; index < layer_.depth(); index += 2) bias -= 127LL * layer_.weight(channel, index);
  return static_cast<int32_t>(bias);
}

int64_t Packer::word(int64_t channel, int64_t step) const {
  const auto halfword = [&](int64_t index) {
    const int64_t even = layer_.weight(channel, index);
    const int64_t odd = layer_.weight(channel, index + 1);
    return (scaled_ ? 256 * even + odd : 256 * odd + (even & 0xFF)) & 0xFFFF;
  };
  return halfword(4 * step) | halfword(4 * step + 2) << 16;
}

}  // namespace firn::codegen::dsp
