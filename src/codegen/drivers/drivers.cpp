#include "codegen/drivers/drivers.h"

namespace firn::codegen {

Bindings conv_macros(const Product& layer, int64_t unrolled_rows) {
  const auto& [y, x] = layer.window;
  const auto signed_text = [](int64_t value) { return fmt::format("({})", value); };
  return {{"FIRN_INPUT_HEIGHT", layer.input_height},
          {"FIRN_INPUT_WIDTH", layer.input_width},
          {"FIRN_INPUT_CHANNELS", layer.input_channels * size_of(layer.input)},
          {"FIRN_INPUT_ZERO", signed_text(layer.input_zero)},
          {"FIRN_OUTPUT_WIDTH", layer.output_width},
          {"FIRN_OUTPUT_CHANNELS", layer.output_channels * size_of(layer.output)},
          {"FIRN_OUTPUT_STRIDE", layer.output_stride * size_of(layer.output)},
          {"FIRN_GROUPS", layer.groups},
          {"FIRN_WINDOW_HEIGHT", y.size},
          {"FIRN_WINDOW_WIDTH", x.size},
          {"FIRN_STRIDE_Y", y.stride},
          {"FIRN_STRIDE_X", x.stride},
          {"FIRN_DILATION_Y", y.dilation},
          {"FIRN_DILATION_X", x.dilation},
          {"FIRN_PAD_TOP", signed_text(y.pad_before)},
          {"FIRN_PAD_LEFT", signed_text(x.pad_before)},
          {"FIRN_UNROLLED_ROWS", unrolled_rows},
          {"FIRN_PADDED_Y", layer.is_padded_y() ? 1 : 0},
          {"FIRN_PADDED_X", layer.is_padded_x() ? 1 : 0}};
}

Rows rows_of(const ops::Geometry& geometry) {
  return {geometry.output_height, geometry.input_height, geometry.window.y, geometry.images};
}

std::string define_window(Module& module, const ops::Geometry& geometry, int32_t input_zero) {
  module.include("drivers/window.c.h");
  return module.object("firn_window", {{"input_height", geometry.input_height},
                                       {"input_width", geometry.input_width},
                                       {"input_channels", geometry.input_channels},
                                       {"input_zero", input_zero},
                                       {"output_width", geometry.output_width},
                                       {"output_channels", geometry.output_channels},
                                       {"height", geometry.window.y.size},
                                       {"width", geometry.window.x.size},
                                       {"stride_y", geometry.window.y.stride},
                                       {"stride_x", geometry.window.x.stride},
                                       {"dilation_y", geometry.window.y.dilation},
                                       {"dilation_x", geometry.window.x.dilation},
                                       {"pad_top", geometry.window.y.pad_before},
                                       {"pad_left", geometry.window.x.pad_before}});
}

Kernel conv_kernel(Product layer, InnerKernel inner, int64_t tile, int64_t scratch_bytes) {
  constexpr int64_t kGatherRowCycles = 16;
  Kernel kernel{.name = inner.name,
                .access = rows_of(layer),
                // A tile's patches are all gathered before it is written, but each group reads the input anew.
                .write_lead = layer.groups == 1 ? 1 : kNoOverlap,
                .scratch_bytes = scratch_bytes,
                .stack_bytes = 240 + 4 * layer.window.y.size,
                .cycles = inner.cycles + layer.groups * layer.pixels() * layer.window.y.size * kGatherRowCycles,
                .tile = tile};
  kernel.define = [layer = std::move(layer), inner = std::move(inner)](Module& module) {
    constexpr int64_t kShortPatch = 48;  // in longer ones the loop over rows costs little
    Bindings macros = conv_macros(layer, layer.depth() <= kShortPatch ? layer.window.y.size : 1);
    const std::string constants = inner.define(module, layer, macros);
    const int64_t code_bytes =
        (layer.taps() == 1 ? 170 : 300) + (layer.is_padded_x() ? (layer.window.y.size > 1 ? 320 : 120) : 0);
    return fmt::format("{}(&{}, (const int8_t *)$in0, $ring, (int8_t *)$out0, $first, $end, $scratch)",
                       module.function("drivers/conv.c", macros, code_bytes), constants);
  };
  return kernel;
}

Kernel depthwise_kernel(Product layer, InnerKernel inner, const Features& features) {
  constexpr int64_t kPixelCycles = 60;
  constexpr int64_t kTapCycles = 14;
  // The driver moves bytes, whatever the elements are.
  ops::Geometry bytes = layer;
  bytes.input_channels *= size_of(layer.input);
  bytes.output_channels *= size_of(layer.output);
  Kernel kernel{.name = inner.name,
                .access = rows_of(layer),
                .write_lead = 1,
                .scratch_bytes = layer.taps() * features.pointer_bytes + (layer.is_padded() ? bytes.input_channels : 0),
                .stack_bytes = 208,
                .cycles = inner.cycles + layer.pixels() * kPixelCycles +
                          layer.images * layer.output_height * std::min(layer.window.x.size, layer.output_width) *
                              layer.taps() * kTapCycles,
                .call_cycles = 80 + (layer.is_padded() ? 6 * bytes.input_channels : 0)};
  kernel.define = [layer = std::move(layer), inner = std::move(inner), bytes](Module& module) {
    const bool column = layer.input_width == 1 && layer.window.y.pad_before == 0 && !layer.is_padded();
    Bindings macros = {{"FIRN_COLUMN", column ? 1 : 0}};
    const std::string constants = inner.define(module, layer, macros);
    return fmt::format("{}(&{}, &{}, {:d}, (const int8_t *)$in0, $ring, (int8_t *)$out0, $first, $end, $scratch)",
                       module.function("drivers/depthwise.c", macros, column ? 130 : 330),
                       define_window(module, bytes, layer.input_zero), constants, layer.is_padded());
  };
  return kernel;
}

Kernel dense_kernel(Product layer, InnerKernel inner, int64_t block, int64_t grain) {
  const int64_t depth = round_up(layer.depth(), grain);
  const int64_t sum_bytes = 4 * round_up(layer.output_channels, block);
  // Keeping sums pays where they are much smaller than the input, which then need not be in memory at once.
  const bool folds = depth == layer.depth() && 4 * sum_bytes <= depth;
  Kernel kernel{
      .name = inner.name, .overread_bytes = depth - layer.depth(), .stack_bytes = 176, .cycles = inner.cycles};
  if (folds) {
    kernel.access = Fold{depth / grain};
    kernel.write_lead = 0;
    kernel.scratch_bytes = sum_bytes;
    kernel.call_cycles += 2 * sum_bytes;
  }
  const std::string range = folds
                                ? fmt::format("({1}) * {0}, ({2}) * {0}, (int32_t *)$scratch", grain, "$first", "$end")
                                : fmt::format("0, {}, NULL", depth);
  kernel.define = [layer = std::move(layer), inner = std::move(inner), block, folds, range](Module& module) {
    Bindings macros = {{"FIRN_BLOCK", block},
                       {"FIRN_FOLDS", folds ? 1 : 0},
                       {"FIRN_LOW", fmt::format("({})", layer.low)},
                       {"FIRN_HIGH", layer.high}};
    const std::string constants = inner.define(module, layer, macros);
    return fmt::format("{}(&{}, $in0, $out0, {})",
                       module.function("drivers/dense.c", macros, 360 + inner.inlined_code_bytes), constants, range);
  };
  return kernel;
}

}  // namespace firn::codegen
