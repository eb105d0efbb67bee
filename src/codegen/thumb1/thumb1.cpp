// int8 convolutions and dense layers for Armv6-M.
#include "codegen/thumb1/thumb1.h"
#include "codegen/drivers/drivers.h"
#include "codegen/mps_boards.h"

namespace firn::codegen::thumb1 {
namespace {

constexpr int64_t kOutputCycles = 26;

/// Adds a firn_thumb1_layer for each group, and returns the name of the first. The scales are those of
/// codegen/thumb1/outputs.c; `input_offset` is what the kernel adds to each input.
std::string define_layers(Module& module, const Product& layer, int64_t groups, const std::string& weights,
                          int64_t input_offset) {
  std::vector<int64_t> scales;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    int64_t bias = layer.biases[channel];
    for (int64_t index = 0; index < layer.depth(); ++index) bias -= input_offset * layer.weight(channel, index);
    scales.insert(scales.end(), {bias, layer.multipliers[channel].mantissa, -layer.multipliers[channel].exponent});
  }
  const int64_t channels = layer.output_channels / groups;
  const std::string scales_name = module.array(DType::i32, scales);
  const std::string weights_name = module.words(weights);
  std::vector<Bindings> layers;
  for (int64_t group = 0; group < groups; ++group) {
    layers.push_back(
        {{"scales", fmt::format("{} + {}", scales_name, 3 * channels * group)},
         {"offset", 2 * layer.output_zero + 1},
         {"low", layer.low},
         {"high", layer.high},
         {"channels", channels},
         {"weights", fmt::format("(const uint8_t *){} + {}", weights_name, std::ssize(weights) / groups * group)},
         {"depth", layer.depth()},
         {"output_stride", layer.output_stride}});
  }
  module.include("thumb1/layer.c.h");
  return module.objects("firn_thumb1_layer", layers) + "[0]";
}

std::string outputs_function(Module& module, const Product& layer, bool paired) {
  return module.function("thumb1/outputs.c",
                         {{"FIRN_PAIRED", paired ? 1 : 0},
                          {"FIRN_NEGATIVE", layer.keeps_negatives() ? 1 : 0},
                          {"FIRN_SHIFTS_LEFT", layer.shifts_right() ? 0 : 1}},
                         164);
}

/// Blocks of channels by depth, both filled up, with 128 added to each weight.
TileConstants unsigned_weights(const Product& layer, int64_t block) {
  TileConstants constants = TileConstants::interleaved(layer, block, layer.groups, 4);
  for (char& weight : constants.weights) weight = static_cast<char>(weight ^ 0x80);
  return constants;
}

std::string tile_function(Module& module, const Product& layer) {
  return module.function(
      "thumb1/tile.c",
      {{"FIRN_PAIR", module.function("thumb1/pair.c", {}, 152) + "(a, b, words, depth)"},
       {"FIRN_PRODUCTS", module.function("thumb1/products.c", {}, 260) + "(weights, words, sums, end)"},
       {"FIRN_OUTPUTS", outputs_function(module, layer, true) + "(layer, sums, output, correction)"}},
      150);
}

int64_t tile_scratch_bytes(const Product& layer) {
  return 4 * (round_up(layer.depth(), 4) + 2 * round_up(layer.group_channels(), 4) + 1);
}

int64_t tile_cycles(const Product& layer) {
  const int64_t depth = round_up(layer.depth(), 4);
  return layer.groups * layer.pixels() *
         (120 + 6 * depth + round_up(layer.group_channels(), 4) * (depth * 7 / 2 + kOutputCycles));
}

Kernel pointwise(const Product& layer) {
  const auto define = [layer](Module& module) {
    return fmt::format("{}(&{}, $in0, $out0, $count, (uint32_t *)$scratch)", tile_function(module, layer),
                       define_layers(module, layer, 1, unsigned_weights(layer, 4).weights, 128));
  };
  return {.name = "thumb1 pointwise",
          .define = define,
          .access = Items{layer.pixels()},
          .write_lead = 0,
          .scratch_bytes = tile_scratch_bytes(layer),
          .cycles = tile_cycles(layer),
          .tile = 2};
}

Kernel conv(const Product& layer) {
  const auto define = [](Module& module, const Product& layer, Bindings& macros) {
    macros.insert(
        macros.end(),
        {{"FIRN_LAYER", "firn_thumb1_layer"},
         {"FIRN_PATCH",
          fmt::format("((int8_t *)(scratch) + {} + (pixel) * {})", tile_scratch_bytes(layer), layer.depth())},
         {"FIRN_MULTIPLY", tile_function(module, layer) +
                               "((layer) + (group), FIRN_PATCH(scratch, 0), output, pixels, (uint32_t *)(scratch))"}});
    return define_layers(module, layer, layer.groups, unsigned_weights(layer, 4).weights, 128);
  };
  const int64_t gathering = layer.groups * layer.pixels() * 2 * layer.depth();
  return conv_kernel(layer, {"thumb1 conv", tile_cycles(layer) + gathering, define}, 2,
                     tile_scratch_bytes(layer) + 2 * layer.depth());
}

Kernel depthwise(const Product& layer) {
  const auto define = [](Module& module, const Product& layer, Bindings& macros) {
    macros.emplace_back("FIRN_LAYER", "firn_thumb1_layer");
    macros.emplace_back(
        "FIRN_PIXEL",
        fmt::format("({0}(layer, taps, offset, {2}), {1}(layer, {2}, output, 0))",
                    module.function("thumb1/depthwise_sums.c", {{"FIRN_TAPS", layer.taps()}}, 36 + 11 * layer.taps()),
                    outputs_function(module, layer, false), "(int32_t *)(own)"));
    return define_layers(module, layer, 1, TileConstants::interleaved(layer, 1, 1).weights, 0);
  };
  const int64_t cycles = layer.pixels() * (60 + layer.output_channels * (12 + 8 * layer.taps() + kOutputCycles));
  Kernel kernel = depthwise_kernel(layer, {"thumb1 depthwise", cycles, define}, {});
  kernel.scratch_bytes = round_up(4 * layer.taps() + layer.input_channels, 4) + 4 * layer.output_channels;
  return kernel;
}

Kernel dense(const Product& layer) {
  constexpr int64_t kBlock = 8;
  const auto define = [](Module& module, const Product& layer, Bindings& macros) {
    macros.emplace_back("FIRN_DOT", module.function("thumb1/dot.c", {}, 340));
    return unsigned_weights(layer, kBlock).define(module, layer);
  };
  const int64_t cycles = round_up(layer.output_channels, kBlock) * (round_up(layer.depth(), 4) * 9 / 2 + 70);
  return dense_kernel(layer, {"thumb1 dense", cycles, define}, kBlock, 4);
}

std::optional<Kernel> select_product(const Product& given, const Context& /*context*/) {
  const std::optional<Product> layer = int8_only(given);
  if (!layer) return std::nullopt;
  if (layer->form == Product::Form::dense) return dense(*layer);
  return layer->form == Product::Form::pointwise ? pointwise(*layer) : conv(*layer);
}

std::optional<Kernel> select_depthwise(const Product& given, const Context& /*context*/) {
  constexpr int64_t kMostTaps = 128;  // unrolled, they must stay within a branch's reach
  const std::optional<Product> layer = int8_only(given);
  const bool fits =
      layer && layer->form == Product::Form::depthwise && layer->group_channels() == 1 && layer->taps() <= kMostTaps;
  return fits ? std::optional(depthwise(*layer)) : std::nullopt;
}

}  // namespace

std::vector<Target> targets() {
  static const Family family{.generators = {one_offer<select_product>, one_offer<select_depthwise>},
                             .needs = "defined(__thumb__) && !defined(__ARM_BIG_ENDIAN)"};
  return {{.name = "cortex-m0plus",
           .features = {.fpu = false, .divides = false, .long_multiply = false, .registers = 8},
           // QEMU has no Cortex-M0+ with enough memory: Armv6-M code runs on a Cortex-M3 that traps unaligned accesses.
           .board = mps2_board("mps2-an385", {"-mcpu=cortex-m0plus", "-mfloat-abi=soft"}),
           .families = {&family}}};
}

}  // namespace firn::codegen::thumb1
