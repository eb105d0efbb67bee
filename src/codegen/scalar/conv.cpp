// Convolutions and matrix products: the patches of a few pixels are laid out, and a tile multiplies them.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/scalar/patches.h"
#include "codegen/scalar/scalar.h"
#include "codegen/scalar/tile.h"

namespace firn::codegen::scalar {
namespace {

/// Through pointwise.c. `constants` adds them, and gives their address.
Kernel pointwise_with(const Product& layer, const Tile& tile, const Context& context,
                      const std::function<std::string(Module&)>& constants) {
  const Code packer = pixel_packer(layer, tile, context).value();
  const auto define = [=](Module& module) {
    const std::string driver = module.function(
        "scalar/pointwise.c",
        {{"FIRN_PIXELS", tile.pixels}, {"FIRN_PACK", module.function(packer) + "(patches, input, bytes, pixels)"}}, 70);
    const std::string sizes =
        module.array(DType::i32, {layer.depth() * size_of(layer.input), layer.output_stride * size_of(layer.output)});
    const std::string function = module.function(tile.code);
    return fmt::format("{}({}, {}, {}, $in0, $out0, $count, $scratch)", driver, sizes, function, constants(module));
  };
  return {.name = fmt::format("{} pointwise", tile.core->name),
          .define = define,
          .access = Items{layer.pixels()},
          .write_lead = 0,
          .scratch_bytes = tile.patch_bytes(),
          .stack_bytes = 80 + tile.code.stack_bytes,
          .cycles = tile.cycles(layer) + tile.calls(layer) * (30 + std::llround(packer.cycles)),
          .tile = tile.pixels,
          .code_bytes = tile.code.bytes};
}

/// Adds a firn_scalar_window. A run is at most so many taps that adjoin in the input.
std::string define_tiled_window(Module& module, const Product& layer, const Tile& tile, int64_t longest_run) {
  const auto& [y, x] = layer.window;
  const int64_t size = size_of(layer.input);
  const Bytes constants = tile.pack(layer);
  const int64_t zeros = layer.is_padded() ? longest_run * layer.group_inputs() : 0;
  const std::string zeros_end =
      zeros == 0 ? "NULL"
                 : fmt::format("(const int8_t *)({} + {})",
                               module.array(layer.input, std::vector<int64_t>(zeros, layer.input_zero)), zeros);
  const std::string no_rows = layer.is_padded_x() ? module.array(DType::i32, std::vector<int64_t>(y.size)) : "NULL";
  return module.object("firn_scalar_window", {{"input_height", layer.input_height},
                                              {"input_width", layer.input_width},
                                              {"input_channels", layer.input_channels * size},
                                              {"output_width", layer.output_width},
                                              {"output_stride", layer.output_stride * size_of(layer.output)},
                                              {"height", y.size},
                                              {"width", x.size},
                                              {"stride_y", y.stride},
                                              {"stride_x", x.stride},
                                              {"dilation_y", y.dilation},
                                              {"dilation_x", x.dilation},
                                              {"pad_top", y.pad_before},
                                              {"pad_left", x.pad_before},
                                              {"group_inputs", layer.group_inputs() * size},
                                              {"group_outputs", layer.group_channels() * size_of(layer.output)},
                                              {"group_words", constants.size() / 4 / layer.groups},
                                              {"longest_run", longest_run},
                                              {"tap_words", 2 * layer.group_inputs()},
                                              {"patch_words", tile.patch_bytes() / 4},
                                              {"zeros_end", zeros_end},
                                              {"no_rows", no_rows},
                                              {"constants", module.words(constants.data())},
                                              {"tile", module.function(tile.code)}});
}

Kernel windowed(const Product& layer, const Tile& tile, const Context& context) {
  const auto& [y, x] = layer.window;
  const int64_t longest_run = x.dilation == 1 && layer.groups == 1 ? x.size : 1;
  const Code packer = window_packer(layer, tile, longest_run * layer.group_inputs(), context).value();
  const auto define = [=](Module& module) {
    const std::string driver = module.function("scalar/conv.c",
                                               {{"FIRN_PIXELS", tile.pixels},
                                                {"FIRN_GROUPS", layer.groups > 1 ? 1 : 0},
                                                {"FIRN_PACK", module.function(packer) + "(patches, segment)"}},
                                               480);
    return fmt::format("{}(&{}, $in0, $ring, $out0, $first, $end, $scratch)", driver,
                       define_tiled_window(module, layer, tile, longest_run));
  };
  const int64_t gathering = 150 + x.size / longest_run * (130 + std::llround(packer.cycles));
  const int64_t listing = layer.groups * layer.images * layer.output_height * 30 * y.size;
  return {.name = fmt::format("{} conv", tile.core->name),
          .define = define,
          .access = rows_of(layer),
          // A tile's patches are all gathered before it is written, but each group reads the input anew.
          .write_lead = layer.groups == 1 ? 1 : kNoOverlap,
          .scratch_bytes = tile.patch_bytes() + 4 * y.size * (layer.output_width > 1 ? 2 : tile.pixels),
          .stack_bytes = 176 + std::max(tile.code.stack_bytes, 112 + packer.stack_bytes),
          .cycles = tile.cycles(layer) + tile.calls(layer) * gathering + listing,
          .tile = tile.pixels,
          .code_bytes = tile.code.bytes};
}

/// Each right factor is first laid out as constants, in the scratch behind the patches.
std::optional<Kernel> matrices(const Product& layer, const Tile& tile, const Context& context) {
  constexpr int64_t kMostScratch = 8192;
  Bytes model;
  tile.pack_header(model, layer);
  const int64_t header_words = model.size() / 4;
  tile.scaling.pack_channel(model, layer, 0);
  const int64_t steps = tile.steps * tile.rounds;
  const int64_t bytes = 4 * header_words + layer.output_channels * (2 * steps + 4 * tile.scaling.channel_words());
  if (bytes + tile.patch_bytes() > kMostScratch || layer.input != DType::i8) return std::nullopt;
  std::string constants = fmt::format("(uint32_t *)$scratch + {}", tile.patch_bytes() / 4);
  Kernel kernel = pointwise_with(layer, tile, context, [constants](Module&) { return constants; });
  kernel.define = [=, multiply = kernel.define](Module& module) {
    const std::string lay_out = module.function("scalar/matrices.c",
                                                {{"FIRN_DEPTH", layer.depth()},
                                                 {"FIRN_STEPS", steps},
                                                 {"FIRN_COLUMNS", layer.output_channels},
                                                 {"FIRN_DOWN", layer.channels_inner ? layer.output_channels : 1},
                                                 {"FIRN_ACROSS", layer.channels_inner ? 1 : layer.depth()},
                                                 {"FIRN_BLOCK", tile.channels},
                                                 {"FIRN_HEADER_WORDS", header_words},
                                                 {"FIRN_CHANNEL_WORDS", tile.scaling.channel_words()},
                                                 {"FIRN_BIAS_SHIFT", tile.scaling.bias_shift()}},
                                                140);
    const auto of_image = [](std::string_view pointer, int64_t count) {
      return fmt::format("{} + image * {}", pointer, count);
    };
    const std::string product =
        with_placeholders(multiply(module), {{"in0", of_image("$in0", layer.output_width * layer.depth())},
                                             {"out0", of_image("$out0", layer.output_width * layer.output_channels)},
                                             {"count", layer.output_width}});
    return fmt::format("for (int32_t image = 0; image < $count; ++image) {}({}, {}, {}, {}, {}), {}", lay_out,
                       module.words(model.data()), layer.input_zero, layer.weight_zero,
                       of_image("$in1", layer.depth() * layer.output_channels), constants, product);
  };
  kernel.name = fmt::format("{} matmul", tile.core->name);
  kernel.access = Items{layer.images, {0, 1}};
  kernel.write_lead = 1;
  kernel.tile = 1;
  kernel.scratch_bytes += bytes;
  kernel.cycles += layer.images * (100 + layer.output_channels * (24 + 10 * steps));
  return kernel;
}

}  // namespace

std::optional<Kernel> tiled_kernel(const Product& layer, const Core& core, const Context& context) {
  const bool plain_depthwise = layer.form == Product::Form::depthwise && layer.group_channels() == 1;
  if (plain_depthwise || layer.form == Product::Form::dense) return std::nullopt;
  const std::optional<Tile> tile = Tile::of(layer, core, context);
  if (!tile) return std::nullopt;
  if (layer.form == Product::Form::matrices) return matrices(layer, *tile, context);
  if (layer.form != Product::Form::pointwise) return windowed(layer, *tile, context);
  return pointwise_with(layer, *tile, context,
                        [layer, tile](Module& module) { return module.words(tile->pack(layer).data()); });
}

}  // namespace firn::codegen::scalar
