// int8 convolutions and dense layers in plain C.
#include "codegen/portable/int8/drivers.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen {
namespace {

/// The block of at most `largest` channels that wastes least on filling up the last one.
int64_t channel_block(int64_t channels, int64_t largest) {
  const auto cost = [&](int64_t block) { return round_up(channels, block) / block * (2 * block + 1); };
  int64_t best = largest;
  for (int64_t block = largest; block > 0; --block) best = cost(block) < cost(best) ? block : best;
  return best;
}

int64_t plain_cycles(const WeightedLayer& layer, Isa isa) {
  const PlainCosts costs = PlainCosts::on(isa);
  return layer.pixels() * layer.output_channels * (layer.depth() * costs.multiply_add + costs.requantize);
}

std::string plain_tile(Module& module, int64_t block) {
  return module.function("portable/int8/tile.c", {{"FIRN_BLOCK", block}}, 360 + 30 * block);
}

Kernel plain_pointwise(WeightedLayer layer, Isa isa) {
  const int64_t block = channel_block(layer.output_channels, 4);
  Kernel kernel{.name = "pointwise",
                .access = Items{layer.pixels()},
                .write_lead = 2,
                .stack_bytes = 176,
                .cycles = plain_cycles(layer, isa),
                .tile = 2};
  kernel.define = [layer = std::move(layer), block](Module& module) {
    const std::string constants = TileConstants::interleaved(layer, block, 1).define(module, layer);
    return fmt::format("{}(&{}, 0, $in0, $out0, $count)", plain_tile(module, block), constants);
  };
  return kernel;
}

Kernel plain_conv(const WeightedLayer& layer, Isa isa) {
  const auto define = [](Module& module, const WeightedLayer& layer, Bindings& macros) {
    const int64_t block = channel_block(layer.group_channels(), 4);
    macros.emplace_back("FIRN_PATCH", fmt::format("((int8_t *)(scratch) + (pixel) * {})", layer.depth()));
    macros.emplace_back("FIRN_MULTIPLY",
                        plain_tile(module, block) + "(layer, group, (const int8_t *)(scratch), output, pixels)");
    return TileConstants::interleaved(layer, block, layer.groups).define(module, layer);
  };
  const int64_t gathering = layer.groups * layer.pixels() * (2 * layer.depth() + 100);
  return conv_kernel(layer, {"conv", plain_cycles(layer, isa) + gathering, define}, 2, 2 * layer.depth());
}

Kernel plain_depthwise(const WeightedLayer& layer, Isa isa) {
  const int64_t multiplier = layer.group_channels();
  int64_t block = 4;
  while ((multiplier == 1 ? layer.output_channels : multiplier) % block != 0) --block;
  const auto define = [block, multiplier](Module& module, const WeightedLayer& layer, Bindings& macros) {
    const std::string pixel = module.function(
        "portable/int8/depthwise_pixel.c", {{"FIRN_BLOCK", block}, {"FIRN_MULTIPLIER", multiplier}}, 220 + 20 * block);
    macros.emplace_back("FIRN_PIXEL", pixel + "(layer, taps, offset, output)");
    return TileConstants::interleaved(layer, block, 1).define(module, layer);
  };
  const int64_t walking = layer.pixels() * layer.output_channels * layer.taps() * (block + 8) / block;
  return depthwise_kernel(layer, {"depthwise", plain_cycles(layer, isa) + walking, define}, isa);
}

Kernel plain_dense(const WeightedLayer& layer, const Context& context) {
  constexpr int64_t kLargeLayer = 8192;  // weights, beside which an unrolled loop takes little flash
  const int64_t block = channel_block(layer.output_channels, context.isa == Isa::thumb1 ? 4 : 8);
  const int64_t steps = !context.save_flash && std::ssize(layer.weights) >= kLargeLayer ? 16 : 1;
  const auto define = [block, steps](Module& module, const WeightedLayer& layer, Bindings& macros) {
    macros.emplace_back("FIRN_STEPS", steps);
    return TileConstants::interleaved(layer, block, 1).define(module, layer);
  };
  return dense_kernel(layer, {"dense", plain_cycles(layer, context.isa), define, 14 * block * (steps - 1)}, block, 1);
}

}  // namespace

std::optional<Kernel> select_int8_weighted(const Node& node, const Context& context) {
  const std::optional<WeightedLayer> layer = WeightedLayer::of(node);
  if (!layer) return std::nullopt;
  switch (layer->form) {
    case WeightedLayer::Form::dense:
      return plain_dense(*layer, context);
    case WeightedLayer::Form::pointwise:
      return plain_pointwise(*layer, context.isa);
    case WeightedLayer::Form::depthwise:
      return plain_depthwise(*layer, context.isa);
    default:
      return plain_conv(*layer, context.isa);
  }
}

}  // namespace firn::codegen
