// Convolutions and dense layers, as dot products of 16 bytes at a time (codegen/helium/product.c.h).
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/helium/helium.h"
#include "codegen/helium/stream.h"

namespace firn::codegen::helium {
namespace {

/// How a kernel goes through a layer's depth.
struct DepthLoop {
  int64_t steps = 1;  // in all, a short last one included
  int64_t unrolled = 1;
  int64_t rounds = 0;

  static DepthLoop of(const Product& layer, const Context& context) {
    constexpr int64_t kMostRounds = 255;
    const int64_t whole = layer.depth() / kVectorBytes;
    DepthLoop loop{.steps = round_up(layer.depth(), kVectorBytes) / kVectorBytes};
    // Up to a depth of 128, the kernels address each step's inputs by an offset of its own.
    if (whole <= (context.save_flash ? 8 : 9)) return loop;
    loop.unrolled = std::max<int64_t>(context.save_flash ? 1 : 4, (whole - 1) / kMostRounds + 1);
    loop.rounds = (whole - 1) / loop.unrolled;
    return loop;
  }
  [[nodiscard]] int64_t written_steps() const { return steps - std::max<int64_t>(rounds - 1, 0) * unrolled; }
};

bool fits_product(const Product& layer) {
  constexpr int64_t kLargestConstant = 65'000;  // the kernels hold sizes in 16-bit immediates
  return layer.depth() <= kLargestConstant && layer.output_channels <= kLargestConstant;
}

bool has_one_scale(const Product& layer) { return layer.shifts_right() && layer.has_one_multiplier(); }

Bindings product_macros(const Product& layer, const DepthLoop& loop) {
  Bindings macros = output_macros(layer);
  macros.insert(macros.end(), {{"FIRN_DEPTH", layer.depth()},
                               {"FIRN_UNROLLED", loop.unrolled},
                               {"FIRN_ROUNDS", loop.rounds},
                               {"FIRN_UNIFORM", has_one_scale(layer) ? 1 : 0}});
  return macros;
}

/// A stream for each group, one after the other. `block` lists a block's channels in the order of the sums.
std::string product_streams(const Product& layer, const std::vector<int64_t>& block) {
  const bool one_scale = has_one_scale(layer);
  LayerStream stream(layer);
  for (int64_t group = 0; group < layer.groups; ++group) {
    stream.word(layer.output_zero);
    stream.word(layer.multipliers.front().mantissa);
    stream.word(layer.multipliers.front().exponent);
    const int64_t end = (group + 1) * layer.group_channels();
    for (int64_t first = group * layer.group_channels(); first < end; first += std::ssize(block)) {
      const Lanes lanes = lanes_of(first, block, end);
      for (int64_t at = 0; at < layer.depth(); at += kVectorBytes) {
        for (const int64_t channel : lanes)
          stream.weights(channel, at, std::min(kVectorBytes, round_up(layer.depth() - at, 4)));
      }
      stream.biases(lanes);
      if (!one_scale) stream.scales(lanes);
    }
  }
  return stream.bytes();
}

std::string tile_streams(const Product& layer) { return product_streams(layer, {0, 1, 2, 3}); }

std::string define_tile(Module& module, const Product& layer, const DepthLoop& loop) {
  Bindings macros = product_macros(layer, loop);
  macros.insert(macros.end(), {{"FIRN_CHANNELS", layer.group_channels()}, {"FIRN_STRIDE", layer.output_stride}});
  return module.function("helium/tile.c", macros, 180 + 56 * loop.written_steps());
}

int64_t tile_cycles(const Product& layer, const DepthLoop& loop) {
  const int64_t pair = 16 + round_up(layer.group_channels(), 4) / 4 * (18 * loop.steps + 32);
  return layer.groups * round_up(layer.pixels(), 2) / 2 * pair;
}

Kernel pointwise_kernel(const Product& layer, const DepthLoop& loop) {
  const auto define = [layer, loop](Module& module) {
    return fmt::format("{}({}, $in0, $out0, $count)", define_tile(module, layer, loop),
                       module.words(tile_streams(layer)));
  };
  return {.name = "helium pointwise",
          .define = define,
          .access = Items{layer.pixels()},
          .write_lead = 2,
          .stack_bytes = 96,
          .cycles = tile_cycles(layer, loop),
          .tile = 2};
}

Kernel windowed_kernel(const Product& layer, const DepthLoop& loop) {
  // Short patches are gathered for more pixels at a time, since a call then costs as much as a pixel.
  const int64_t pixels = layer.depth() <= 32 ? 8 : layer.depth() <= 144 ? 4 : 2;
  const auto define = [loop, pixels](Module& module, const Product& layer, Bindings& macros) {
    module.include("helium/vectors.c.h");
    const std::string streams = tile_streams(layer);
    const std::string multiply = fmt::format("{}((layer) + (group) * {}, (const int8_t *)(scratch), output, pixels)",
                                             define_tile(module, layer, loop), std::ssize(streams) / 4 / layer.groups);
    macros.insert(macros.end(), {{"FIRN_LAYER", "uint32_t"},
                                 {"FIRN_TILE", pixels},
                                 {"FIRN_PATCH", fmt::format("((int8_t *)(scratch) + (pixel) * {})", layer.depth())},
                                 {"FIRN_PUT", "firn_mve_copy((patch) + (at), from, count)"},
                                 {"FIRN_FILL", "firn_mve_fill((patch) + (at), value, count)"},
                                 {"FIRN_MULTIPLY", multiply}});
    return module.words(streams) + "[0]";
  };
  const int64_t gathering = layer.groups * layer.pixels() * 4 * loop.steps;
  // Patches are gathered front to back in whole vectors, which run over by up to 15 bytes on both sides.
  Kernel kernel = conv_kernel(layer, {"helium conv", tile_cycles(layer, loop) + gathering, define}, pixels,
                              pixels * layer.depth() + kVectorBytes - 1);
  kernel.overread_bytes = kVectorBytes - 1;
  kernel.tile = 2;
  return kernel;
}

/// Through the shared driver, which can take the input in pieces but requantizes one output at a time.
Kernel few_outputs_kernel(const Product& layer) {
  constexpr int64_t kChannels = 4;
  const int64_t depth = round_up(layer.depth(), kVectorBytes);
  const auto define = [depth](Module& module, const Product& layer, Bindings& macros) {
    TileConstants constants{.depth = depth, .channels = layer.output_channels};
    LayerStream stream(layer);
    for (int64_t first = 0; first < layer.output_channels; first += kChannels) {
      const Lanes lanes = lanes_of(first, {0, 1, 2, 3}, layer.output_channels);
      for (const int64_t channel : lanes) constants.biases.push_back(channel < 0 ? 0 : layer.biases[channel]);
      for (int64_t at = 0; at < depth; at += kVectorBytes) {
        for (const int64_t channel : lanes) stream.weights(channel, at, kVectorBytes);
      }
    }
    constants.weights = stream.bytes();
    macros.emplace_back("FIRN_DOT", module.function("helium/dot.c", {}, 1));
    return constants.define(module, layer);
  };
  const int64_t cycles = round_up(layer.output_channels, kChannels) * depth / 6 + 26 * layer.output_channels;
  return dense_kernel(layer, {"helium dense", cycles, define}, kChannels, kVectorBytes);
}

}  // namespace

std::optional<Kernel> select_conv(const Product& given, const Context& context) {
  const std::optional<Product> layer = int8_only(given);
  if (!layer || layer->form == Product::Form::dense || !fits_product(*layer)) return std::nullopt;
  const DepthLoop loop = DepthLoop::of(*layer, context);
  return layer->form == Product::Form::pointwise ? pointwise_kernel(*layer, loop) : windowed_kernel(*layer, loop);
}

std::optional<Kernel> select_dense(const Product& given, const Context& context) {
  const std::optional<Product> layer = int8_only(given);
  if (!layer || layer->form != Product::Form::dense) return std::nullopt;
  // Over a long input the outputs' cost hardly counts, and folding it saves much RAM.
  constexpr int64_t kLongInput = 1024;
  Kernel shared = few_outputs_kernel(*layer);
  if (!fits_product(*layer) || (layer->depth() >= kLongInput && std::holds_alternative<Fold>(shared.access)))
    return shared;

  const DepthLoop loop = DepthLoop::of(*layer, context);
  const int64_t cycles = round_up(layer->output_channels, 8) / 8 * (18 * loop.steps + 36);
  if (shared.cycles < cycles) return shared;
  const auto define = [layer = *layer, loop](Module& module) {
    Bindings macros = product_macros(layer, loop);
    macros.emplace_back("FIRN_RAGGED", layer.output_channels % 8 != 0 ? 1 : 0);
    return fmt::format("{}({}, $in0, $out0, {})",
                       module.function("helium/dense.c", macros, 140 + 68 * loop.written_steps()),
                       module.words(product_streams(layer, {0, 2, 4, 6, 1, 3, 5, 7})), layer.output_channels);
  };
  return Kernel{.name = "helium dense", .define = define, .stack_bytes = 88, .cycles = cycles};
}

}  // namespace firn::codegen::helium
