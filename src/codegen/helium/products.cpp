// Picks the tiles for convolutions, dense layers and matrix products.
#include "codegen/helium/products.h"

#include <algorithm>

#include "codegen/helium/helium.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {
namespace {

/// Over a long input the outputs' cost hardly counts, and taking it in pieces saves much RAM.
bool is_worth_folding(const Product& layer) {
  constexpr int64_t kLongInput = 1024;
  const int64_t bytes = layer.depth() * size_of(layer.input);
  return layer.form == Product::Form::dense && bytes >= kLongInput && bytes % kVectorBytes == 0 &&
         Epilogue::serves(layer) && 16 * plan::round_up(layer.output_channels, 4) <= bytes;
}

TileShape tile_shape(const Product& layer, const Context& context) {
  const int64_t vectors = plan::round_up(layer.group_channels(), 4) / 4;
  // Saturating sums leave no registers for the short last steps of two pixels.
  const int64_t pixels = layer.pixels() == 1 || (layer.depth() % 8 != 0 && !Epilogue::serves(layer)) ? 1 : 2;
  if (layer.is_float()) {
    int64_t count = 6 / pixels;
    while (vectors % count != 0) --count;
    return {pixels, 4 * count};
  }
  if (pixels == 2 || layer.form == Product::Form::matrices) return {pixels, 4};
  // Eight channels share each load of the input, unless half of them would be wasted too often.
  constexpr int64_t kManyVectors = 16;
  const bool apart = context.shares_weights && layer.form == Product::Form::dense;
  return {1, vectors % 2 == 0 || vectors > kManyVectors ? 8 : 4, is_worth_folding(layer) && !apart, apart};
}

std::optional<Kernel> tile_kernel(const Product& layer, TileShape shape, const Context& context) {
  return (layer.is_float() ? float_tile : integer_tile)(std::make_shared<const Product>(layer), shape, context);
}

/// Lays out some columns of each right matrix as the constants of a pointwise kernel.
std::optional<Kernel> matrices_kernel(const Product& layer, const Context& context) {
  constexpr int64_t kScratchBytes = 1024;
  if (!layer.is_float() && !(layer.is(DType::i8, DType::i8) && layer.shifts_right())) return std::nullopt;
  const int64_t column_bytes = layer.is_float() ? 4 * layer.depth() : plan::round_up(layer.depth(), 4) + 4;
  const int64_t channels = layer.output_channels;
  const int64_t most = std::max<int64_t>(8, kScratchBytes / column_bytes / 8 * 8);
  const int64_t parts = plan::round_up(channels, most) / most;
  Product part = layer;
  part.images = 1;
  part.output_channels = std::min(channels, plan::round_up(plan::round_up(channels, parts) / parts, 4));
  const TileShape shape = tile_shape(part, context);
  const std::optional<Kernel> inner = tile_kernel(part, shape, context);
  if (!inner) return std::nullopt;

  constexpr int64_t kPackCycles = 6;
  constexpr int64_t kPackBytes = 160;
  const Bindings macros = {{"FIRN_T", c_type(layer.input)},
                           {"FIRN_INTEGER", layer.is_float() ? 0 : 1},
                           {"FIRN_BLOCK", shape.channels},
                           {"FIRN_COLUMNS", part.output_channels},
                           {"FIRN_DEPTH", layer.depth()},
                           {"FIRN_COLUMN_STEP", layer.weight_index(1, 0)},
                           {"FIRN_DEPTH_STEP", layer.weight_index(0, 1)},
                           {"FIRN_LEFT_ZERO", fmt::format("({})", layer.input_zero)},
                           {"FIRN_RIGHT_ZERO", fmt::format("({})", layer.weight_zero)}};
  const auto define = [=, last = channels - part.output_channels, pixels = part.pixels()](Module& module) {
    // The last part may overlap the one before it.
    const std::string column = fmt::format("firn_min(part * {}, {})", part.output_channels, last);
    const std::string multiply = with_placeholders(
        inner->define(module), {{"in0", fmt::format("$in0 + image * {}", pixels * part.depth())},
                                {"out0", fmt::format("$out0 + image * {} + {}", pixels * channels, column)},
                                {"count", pixels}});
    return fmt::format(
        "for (int32_t image = 0; image < {}; ++image) for (int32_t part = 0; part < {}; ++part)\n"
        "    {}($in1 + image * {} + {} * {}, $scratch),\n    {}",
        layer.images, parts, module.function("helium/columns.c", macros, kPackBytes), channels * part.depth(), column,
        layer.weight_index(1, 0), multiply);
  };
  return Kernel{.name = "helium matmul",
                .define = define,
                .scratch_bytes = plan::round_up(part.output_channels, shape.channels) * column_bytes,
                .stack_bytes = inner->stack_bytes + 32,
                .cycles = layer.images * parts * (inner->cycles + kPackCycles * part.output_channels * layer.depth()),
                .code_bytes = inner->code_bytes + kPackBytes};
}

}  // namespace

std::vector<Kernel> product_kernels(const Product& layer, const Context& context) {
  constexpr int64_t kMostCount = 65'535;  // of channels and steps, which share a register
  const bool one_input_each = layer.form == Product::Form::depthwise && layer.group_channels() == 1;
  if (one_input_each || layer.group_channels() > kMostCount || layer.depth() > 8 * kMostCount ||
      !Patches::serves(layer) || !(Epilogue::serves(layer) || Epilogue::serves_saturated(layer))) {
    return {};
  }
  const std::optional<Kernel> kernel = layer.form == Product::Form::matrices
                                           ? matrices_kernel(layer, context)
                                           : tile_kernel(layer, tile_shape(layer, context), context);
  return kernel ? std::vector{*kernel} : std::vector<Kernel>{};
}

}  // namespace firn::codegen::helium
