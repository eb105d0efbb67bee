#include "codegen/drivers/tile_constants.h"

namespace firn::codegen {

std::string narrow_weights(const std::vector<int64_t>& weights, int bits) {
  std::string bytes;
  for (size_t i = 0; i < weights.size(); i += bits == 4 ? 2 : 1) {
    bytes += static_cast<char>(bits == 4 ? (weights[i] & 15) + 16 * weights.at(i + 1) : weights[i]);
  }
  return bytes;
}

TileConstants TileConstants::interleaved(const Product& layer, int64_t block, int64_t groups, int64_t grain, int bits) {
  TileConstants constants{.depth = round_up(layer.depth(), grain), .channels = layer.output_channels / groups};
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t end = (group + 1) * constants.channels;
    for (int64_t first = group * constants.channels; first < end; first += block) {
      for (int64_t channel = first; channel < first + block; ++channel) {
        constants.biases.push_back(channel < end ? layer.biases[channel] : 0);
      }
      std::vector<int64_t> weights;
      for (int64_t index = 0; index < constants.depth; ++index) {
        for (int64_t channel = first; channel < first + block; ++channel) {
          weights.push_back(channel < end ? layer.weight(channel, index) : 0);
        }
      }
      constants.weights += narrow_weights(weights, bits);
    }
  }
  return constants;
}

std::string TileConstants::define(Module& module, const Product& layer) const {
  const bool uniform = layer.has_one_multiplier();
  std::vector<int64_t> mantissas;
  std::vector<int64_t> exponents;
  for (const ops::Multiplier& multiplier : std::span(layer.multipliers).first(uniform ? 1 : layer.multipliers.size())) {
    mantissas.push_back(multiplier.mantissa);
    exponents.push_back(multiplier.exponent);
  }
  module.include("portable/int8/tile.c.h");
  return module.object("firn_tile_layer",
                       {{"weights", module.array(Tensor::from_bytes({DType::i8, {std::ssize(weights)}}, weights))},
                        {"biases", module.array(DType::i32, biases)},
                        {"depth", depth},
                        {"channels", channels},
                        {"output_stride", layer.output_stride},
                        {"scaling", fmt::format("{{{}, {}, {}, {}, {}, {}}}", module.array(DType::i32, mantissas),
                                                module.array(DType::i8, exponents), uniform ? 0 : -1, layer.output_zero,
                                                layer.low, layer.high)}});
}

}  // namespace firn::codegen
