#include "codegen/helium/stream.h"

#include <algorithm>

namespace firn::codegen::helium {

Lanes lanes_of(int64_t first, const std::vector<int64_t>& offsets, int64_t end) {
  Lanes lanes;
  for (const int64_t offset : offsets) lanes.push_back(first + offset < end ? first + offset : -1);
  return lanes;
}

void LayerStream::word(int64_t value) {
  for (int shift = 0; shift < 32; shift += 8) bytes_ += static_cast<char>(value >> shift);
}

void LayerStream::weights(int64_t channel, int64_t first, int64_t count) {
  for (int64_t i = first; i < first + count; ++i)
    bytes_ += static_cast<char>(channel < 0 ? 0 : layer_.weight(channel, i));
}

void LayerStream::biases(const Lanes& lanes) {
  for (const int64_t channel : lanes) word(channel < 0 ? 0 : layer_.biases[channel]);
}

void LayerStream::scales(const Lanes& lanes) {
  for (size_t first = 0; first < lanes.size(); first += 4) {
    std::string left;
    std::string right;
    for (const int64_t channel : std::span(lanes).subspan(first, 4)) {
      const int32_t exponent = channel < 0 ? 0 : layer_.multipliers[channel].exponent;
      left += static_cast<char>(std::clamp(exponent, 0, 31));
      right += static_cast<char>(std::min(exponent, 0));
    }
    if (shifts_left_) bytes_ += left;
    for (const int64_t channel : std::span(lanes).subspan(first, 4))
      word(channel < 0 ? 0 : layer_.multipliers[channel].mantissa);
    bytes_ += right;
  }
}

Bindings output_macros(const Product& layer) {
  return {{"FIRN_SHIFTS_LEFT", layer.shifts_right() ? 0 : 1},
          {"FIRN_NEGATIVE", layer.keeps_negatives() ? 1 : 0},
          {"FIRN_LOW", fmt::format("({})", layer.low)},
          {"FIRN_HIGH", layer.high}};
}

}  // namespace firn::codegen::helium
