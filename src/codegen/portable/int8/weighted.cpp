// int8 convolutions and dense layers in plain C.
#include "codegen/drivers/drivers.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen {
namespace {

/// The block of at most `largest` channels that wastes least on filling up the last one.
int64_t channel_block(const Product& layer, int64_t largest) {
  const int64_t channels = layer.group_channels();
  const auto cost = [&](int64_t block) { return round_up(channels, block) / block * (2 * block + 1); };
  int64_t best = largest;
  for (int64_t block = largest; block > 0; block -= 8 / layer.weight_bits())
    best = cost(block) < cost(best) ? block : best;
  return best;
}

int64_t plain_cycles(const Product& layer, const Features& features) {
  const int64_t multiply_add = features.registers <= 8 ? 7 : features.multiply_add ? 3 : 5;
  return layer.pixels() * layer.output_channels * (layer.depth() * multiply_add + (features.long_multiply ? 28 : 60));
}

std::string plain_tile(Module& module, const Product& layer, int64_t block) {
  return module.function("portable/int8/tile.c",
                         {{"FIRN_BLOCK", block}, {"FIRN_NIBBLES", layer.weight_bits() == 4 ? 1 : 0}}, 360 + 30 * block);
}

std::string plain_constants(Module& module, const Product& layer, int64_t block) {
  return TileConstants::interleaved(layer, block, layer.groups, 1, layer.weight_bits()).define(module, layer);
}

Kernel plain_pointwise(Product layer, const Features& features) {
  const int64_t block = channel_block(layer, 4);
  constexpr int64_t kPixelCycles = 36;  // which count where the channels are few
  Kernel kernel{.name = "pointwise",
                .access = Items{layer.pixels()},
                .write_lead = 2,
                .stack_bytes = 176,
                .cycles = plain_cycles(layer, features) + kPixelCycles * layer.pixels(),
                .tile = 2};
  kernel.define = [layer = std::move(layer), block](Module& module) {
    const std::string constants = plain_constants(module, layer, block);
    return fmt::format("{}(&{}, 0, $in0, $out0, $count)", plain_tile(module, layer, block), constants);
  };
  return kernel;
}

Kernel plain_conv(const Product& layer, const Features& features) {
  const auto define = [](Module& module, const Product& layer, Bindings& macros) {
    const int64_t block = channel_block(layer, 4);
    macros.emplace_back("FIRN_PATCH", fmt::format("((int8_t *)(scratch) + (pixel) * {})", layer.depth()));
    macros.emplace_back("FIRN_MULTIPLY",
                        plain_tile(module, layer, block) + "(layer, group, (const int8_t *)(scratch), output, pixels)");
    return plain_constants(module, layer, block);
  };
  const int64_t gathering = layer.groups * layer.pixels() * (2 * layer.depth() + 100);
  return conv_kernel(layer, {"conv", plain_cycles(layer, features) + gathering, define}, 2, 2 * layer.depth());
}

Kernel plain_depthwise(const Product& layer, const Features& features) {
  const int64_t multiplier = layer.group_channels();
  int64_t block = 4;
  while ((multiplier == 1 ? layer.output_channels : multiplier) % block != 0) --block;
  const int bits = block % 2 == 0 ? layer.weight_bits() : 8;
  const auto define = [block, multiplier, bits](Module& module, const Product& layer, Bindings& macros) {
    const std::string pixel =
        module.function("portable/int8/depthwise_pixel.c",
                        {{"FIRN_BLOCK", block}, {"FIRN_MULTIPLIER", multiplier}, {"FIRN_NIBBLES", bits == 4 ? 1 : 0}},
                        220 + 20 * block);
    macros.emplace_back("FIRN_PIXEL", pixel + "(layer, taps, offset, output)");
    return TileConstants::interleaved(layer, block, 1, 1, bits).define(module, layer);
  };
  const int64_t walking = layer.pixels() * layer.output_channels * layer.taps() * (block + 8) / block;
  return depthwise_kernel(layer, {"depthwise", plain_cycles(layer, features) + walking, define}, features);
}

Kernel plain_dense(const Product& layer, const Context& context) {
  constexpr int64_t kLargeLayer = 8192;  // weights, beside which an unrolled loop takes little flash
  const int64_t block = channel_block(layer, context.features().registers > 8 ? 8 : 4);
  const int64_t steps = !context.save_flash && layer.weights.count() >= kLargeLayer ? 16 : 1;
  const auto define = [block, steps](Module& module, const Product& layer, Bindings& macros) {
    macros.emplace_back("FIRN_STEPS", steps);
    macros.emplace_back("FIRN_NIBBLES", layer.weight_bits() == 4 ? 1 : 0);
    return plain_constants(module, layer, block);
  };
  return dense_kernel(layer, {"dense", plain_cycles(layer, context.features()), define, 14 * block * (steps - 1)},
                      block, 1);
}

}  // namespace

std::vector<Kernel> plain_int8_product(const Product& layer, const Context& context) {
  if (!layer.is(DType::i8, DType::i8)) return {};
  switch (layer.form) {
    case Product::Form::dense:
      return {plain_dense(layer, context)};
    case Product::Form::pointwise:
      return {plain_pointwise(layer, context.features())};
    case Product::Form::depthwise:
      return {plain_depthwise(layer, context.features())};
    case Product::Form::conv:
      return {plain_conv(layer, context.features())};
    default:
      return {};
  }
}

}  // namespace firn::codegen
