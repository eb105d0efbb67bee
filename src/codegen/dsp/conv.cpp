// Convolutions as products of three pixels' patches with two channels' weights.
#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/packing.h"

namespace firn::codegen::dsp {
namespace {

constexpr int64_t kTilePixels = 3;
constexpr int64_t kPatchStepBytes = 24;

/// How codegen/dsp/tile.c goes through a layer's depth, in steps of four bytes.
struct Tiling {
  int64_t unrolled = 1;
  int64_t rounds = 1;
  bool scaled = false;

  [[nodiscard]] int64_t steps() const { return unrolled * rounds; }
  [[nodiscard]] int64_t pair_cycles() const {
    return steps() * (scaled ? 24 : 26) + (rounds > 1 ? 2 + rounds * (scaled ? 4 : 6) : 0) + (scaled ? 55 : 49);
  }
};

Tiling choose_tiling(const Product& layer, const Context& context) {
  const int64_t steps = round_up(layer.depth(), 4) / 4;
  // The scaled form saves two cycles in each step, and costs six at the end.
  const bool scaled = steps > 3 && Packer::fits_scaled(layer);
  const auto with = [&](int64_t unrolled) { return Tiling{unrolled, round_up(steps, unrolled) / unrolled, scaled}; };
  if (context.save_flash) return with(1);
  constexpr int64_t kMostUnrolled = 10;
  Tiling best = with(1);
  for (int64_t unrolled = 2; unrolled <= kMostUnrolled; ++unrolled) {
    if (with(unrolled).pair_cycles() < best.pair_cycles()) best = with(unrolled);
  }
  return best;
}

std::string define_tile_layer(Module& module, const Product& layer, const Tiling& tiling) {
  const Packer packer(layer, tiling.scaled);
  Stream stream;
  for (int64_t group = 0; group < layer.groups; ++group) {
    const int64_t last_pair = (group + 1) * layer.group_channels() - 2;
    for (int64_t a = group * layer.group_channels(), advance = 1; advance > 0; a += advance) {
      const int64_t b = a + 1;
      advance = std::min<int64_t>(2, last_pair - a);
      for (const int64_t channel : {a, b}) stream.word(packer.bias(channel));
      for (int64_t step = 0; step < tiling.steps(); ++step) {
        for (const int64_t channel : {a, b}) stream.word(packer.word(channel, step));
      }
      for (const int64_t channel : {a, b}) stream.word(doubled_mantissa(layer, channel));
      stream.bytes({shift_less_one(layer, a), shift_less_one(layer, b), advance, 0});
    }
  }
  module.include("dsp/patches.c.h");
  return module.object("firn_dsp_layer", {{"weights", module.words(stream.data())},
                                          {"group_bytes", std::ssize(stream.data()) / layer.groups},
                                          {"output_stride", layer.output_stride},
                                          {"offset", rounding_offset(layer)},
                                          {"patch_bytes", tiling.steps() * kPatchStepBytes}});
}

std::string tile_function(Module& module, const Product& layer, const Tiling& tiling) {
  Bindings macros = clamp_macros(layer);
  macros.insert(macros.end(), {{"FIRN_STEPS", tiling.unrolled},
                               {"FIRN_LOOPS", tiling.rounds > 1 ? 1 : 0},
                               {"FIRN_SCALED", tiling.scaled ? 1 : 0}});
  return module.function("dsp/tile.c", macros, 240 + tiling.unrolled * (tiling.scaled ? 80 : 88));
}

int64_t tile_cycles(const Product& layer, const Tiling& tiling) {
  constexpr int64_t kCallCycles = 70;
  constexpr int64_t kWidenStepCycles = 7;
  const int64_t tile = kCallCycles + round_up(layer.group_channels(), 2) / 2 * tiling.pair_cycles() +
                       kTilePixels * tiling.steps() * kWidenStepCycles;
  return layer.groups * layer.images * (round_up(layer.output_height * layer.output_width, kTilePixels) / kTilePixels) *
         tile;
}

Kernel pointwise(const Product& layer, const Tiling& tiling, const Context& context) {
  constexpr int64_t kShallow = 32;
  const bool fixes_depth = layer.depth() <= kShallow && !context.save_flash;
  const auto define = [layer, tiling, fixes_depth](Module& module) {
    Bindings macros = {{"FIRN_SCALED", tiling.scaled ? 1 : 0},
                       {"FIRN_MULTIPLY", tile_function(module, layer, tiling) + "(layer, patches, output, pixels)"}};
    if (fixes_depth) macros.emplace_back("FIRN_DEPTH", layer.depth());
    return fmt::format("{}(&{}, {}, $in0, $out0, $count, $scratch)", module.function("dsp/pointwise.c", macros, 190),
                       define_tile_layer(module, layer, tiling), layer.depth());
  };
  return {.name = "dsp pointwise",
          .define = define,
          .access = Items{layer.pixels()},
          .write_lead = 0,
          .scratch_bytes = tiling.steps() * kPatchStepBytes,
          .overread_bytes = round_up(layer.depth(), 4) - layer.depth(),
          .stack_bytes = 144,
          .cycles = tile_cycles(layer, tiling),
          .tile = kTilePixels};
}

Kernel windowed(const Product& layer, const Tiling& tiling) {
  // Pixels of whole words are widened straight from the input. Others are first gathered, behind the patches.
  const bool direct = layer.input_channels / layer.groups % 4 == 0;
  const int64_t patch_bytes = tiling.steps() * kPatchStepBytes;
  const auto define = [tiling, direct, patch_bytes](Module& module, const Product& layer, Bindings& macros) {
    const int scaled = tiling.scaled ? 1 : 0;
    macros.insert(macros.end(), {{"FIRN_LAYER", "firn_dsp_layer"},
                                 {"FIRN_TILE", kTilePixels},
                                 {"FIRN_MULTIPLY", tile_function(module, layer, tiling) +
                                                       "(layer, scratch, output, 4 * (group) + (pixels))"}});
    if (direct) {
      macros.insert(macros.end(),
                    {{"FIRN_PATCH", "((int8_t *)(scratch) + 4 * (pixel))"},
                     {"FIRN_PUT", fmt::format("firn_widen((patch) + 6 * (at), from, count, {})", scaled)},
                     {"FIRN_FILL", fmt::format("firn_widen_value((patch) + 6 * (at), value, count, {})", scaled)}});
    } else {
      macros.insert(macros.end(),
                    {{"FIRN_PATCH", fmt::format("((int8_t *)(scratch) + {})", patch_bytes)},
                     {"FIRN_GATHERED",
                      fmt::format("firn_widen((uint32_t *)(scratch) + (pixel), FIRN_PATCH(scratch, pixel), {}, {})",
                                  layer.depth(), scaled)}});
    }
    if (layer.depth() / layer.window.y.size % 4 == 0) {
      macros.emplace_back(
          "FIRN_PUT_INSIDE",
          fmt::format("firn_widen((int8_t *)(scratch) + 4 * (pixel) + 6 * (at), from, count, {})", scaled));
      macros.emplace_back("FIRN_GATHERED_INSIDE", "(void)0");
    }
    return define_tile_layer(module, layer, tiling);
  };
  const int64_t gathering = direct ? 0 : layer.groups * layer.pixels() * (layer.depth() + 4 * layer.taps());
  return conv_kernel(layer, {"dsp conv", tile_cycles(layer, tiling) + gathering, define}, kTilePixels,
                     patch_bytes + (direct ? 0 : round_up(layer.depth(), 4)));
}

}  // namespace

std::optional<Kernel> select_conv(const Product& given, const Context& context) {
  const std::optional<Product> layer = int8_only(given);
  if (!layer || layer->form == Product::Form::dense || layer->group_channels() < 2) {
    return std::nullopt;
  }
  const Tiling tiling = choose_tiling(*layer, context);
  return layer->form == Product::Form::pointwise ? pointwise(*layer, tiling, context) : windowed(*layer, tiling);
}

}  // namespace firn::codegen::dsp
