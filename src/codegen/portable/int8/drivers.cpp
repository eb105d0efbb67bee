#include "codegen/portable/int8/drivers.h"

namespace firn::codegen {

Kernel conv_kernel(WeightedLayer layer, InnerKernel inner, int64_t tile, int64_t scratch_bytes) {
  constexpr int64_t kGatherRowCycles = 16;
  Kernel kernel{.name = inner.name,
                .access = layer.rows(),
                // A tile's patches are all gathered before it is written, but each group reads the input anew.
                .write_lead = layer.groups == 1 ? 1 : kNoOverlap,
                .scratch_bytes = scratch_bytes,
                .stack_bytes = 240 + 4 * layer.window.y.size,
                .cycles = inner.cycles + layer.groups * layer.pixels() * layer.window.y.size * kGatherRowCycles,
                .tile = tile};
  kernel.define = [layer = std::move(layer), inner = std::move(inner)](Module& module) {
    Bindings macros = layer.conv_macros();
    const std::string constants = inner.define(module, layer, macros);
    const int64_t code_bytes =
        (layer.taps() == 1 ? 170 : 300) + (layer.is_padded_x() ? (layer.window.y.size > 1 ? 320 : 120) : 0);
    return fmt::format("{}(&{}, $in0, $ring, $out0, $first, $end, $scratch)",
                       module.function("portable/int8/conv.c", macros, code_bytes), constants);
  };
  return kernel;
}

Kernel depthwise_kernel(WeightedLayer layer, InnerKernel inner, Isa isa) {
  constexpr int64_t kPixelCycles = 60;
  constexpr int64_t kTapCycles = 14;
  const int64_t pointer_bytes = isa == Isa::portable ? 8 : 4;
  Kernel kernel{.name = inner.name,
                .access = layer.rows(),
                .write_lead = 1,
                .scratch_bytes = layer.taps() * pointer_bytes + (layer.is_padded() ? layer.input_channels : 0),
                .stack_bytes = 208,
                .cycles = inner.cycles + layer.pixels() * kPixelCycles +
                          layer.images * layer.output_height * std::min(layer.window.x.size, layer.output_width) *
                              layer.taps() * kTapCycles,
                .call_cycles = 80 + (layer.is_padded() ? 6 * layer.input_channels : 0)};
  kernel.define = [layer = std::move(layer), inner = std::move(inner)](Module& module) {
    Bindings macros;
    const std::string constants = inner.define(module, layer, macros);
    return fmt::format("{}(&{}, &{}, {:d}, $in0, $ring, $out0, $first, $end, $scratch)",
                       module.function("portable/int8/depthwise.c", macros, 330),
                       layer.Geometry::define(module, layer.input_zero), constants, layer.is_padded());
  };
  return kernel;
}

Kernel dense_kernel(WeightedLayer layer, InnerKernel inner, int64_t block, int64_t grain) {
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
                       module.function("portable/int8/dense.c", macros, 360 + inner.inlined_code_bytes), constants,
                       range);
  };
  return kernel;
}

}  // namespace firn::codegen
