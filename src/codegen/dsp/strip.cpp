// Integer convolutions whose windows overlap along a row, through strip.c.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/tile.h"

namespace firn::codegen::dsp {
namespace {

/// The elements of a unit, with the gap that fills its last word.
int64_t unit_length(const Product& layer, int64_t columns) {
  return round_up(layer.window.y.size * columns * layer.input_channels, 4 / size_of(layer.input));
}

/// The columns of a unit, at which every window starts and ends: the fewest whose rows are whole words, or else the
/// most. 0 if the inputs cannot be gathered so.
int64_t unit_columns(const Product& layer, const Arithmetic& arithmetic) {
  const auto& [y, x] = layer.window;
  if (arithmetic.inputs == Arithmetic::Inputs::widened) return layer.input_channels % 4 == 0 ? 1 : 0;
  int64_t columns = 1;
  for (; x.stride % (2 * columns) == 0 && x.size % (2 * columns) == 0; columns *= 2) {
    const int64_t run = columns * layer.input_channels * size_of(layer.input);
    if (run % 4 == 0 || (run == 2 && y.size % 2 == 0)) break;
  }
  return columns;
}

DepthOrder strip_order(const Product& layer, int64_t columns) {
  const int64_t run = columns * layer.input_channels;
  const int64_t row = layer.window.x.size * layer.input_channels;
  DepthOrder order;
  for (int64_t start = 0; start < row; start += run) {
    for (int64_t i = 0; i < unit_length(layer, columns); ++i) {
      order.push_back(i < layer.window.y.size * run ? i / run * row + start + i % run : -1);
    }
  }
  return order;
}

/// Every window must meet the image, and the tile must reach its pixels by immediate offsets.
bool suits_strips(const Product& layer) {
  constexpr int64_t kLongestStep = 960;
  const auto& [y, x] = layer.window;
  const bool meets_image = x.pad_before >= 0 && x.pad_before < x.size && layer.input_width >= x.size &&
                           x.input_index(layer.output_width - 1) < layer.input_width;
  return layer.form == Product::Form::conv && layer.groups == 1 && x.dilation == 1 && x.size > x.stride &&
         layer.output_width >= 3 && meets_image && x.stride * unit_length(layer, 1) <= kLongestStep &&
         layer.output_stride <= kLongestStep;
}

}  // namespace

std::vector<Kernel> strip_convolutions(const Product& layer, const Context& context) {
  const std::optional<Arithmetic> arithmetic = suits_strips(layer) ? Arithmetic::of(layer) : std::nullopt;
  const int64_t columns = arithmetic && !context.save_flash ? unit_columns(layer, *arithmetic) : 0;
  if (columns == 0) return {};
  const auto& [y, x] = layer.window;
  const int64_t apart = x.stride / columns * unit_length(layer, columns);
  const DepthOrder order = strip_order(layer, columns);
  const std::optional<Tile> tile = Tile::of(layer, {Tile::Source::strip, std::ssize(order), apart}, context);
  if (!tile) return {};

  // A strip takes the rest of its row too, if that is all that is left.
  const int64_t rest = layer.output_width % tile->pixels;
  const int64_t whole = tile->pixels * tile->tiles_per_call;
  const int64_t pixels = whole + rest == layer.output_width ? layer.output_width : whole;
  const int64_t run = columns * layer.input_channels * size_of(layer.input);
  const int64_t driver_bytes = 330 + 3 * std::min<int64_t>(run, 64);
  const auto define = [=, tile = *tile](Module& module) {
    Bindings macros = conv_macros(layer, 1);
    macros.insert(macros.end(), {{"FIRN_FORM", static_cast<int>(tile.inputs)},
                                 {"FIRN_COLUMNS", columns},
                                 {"FIRN_PIXELS", pixels},
                                 {"FIRN_REST", rest}});
    return fmt::format("{}({}, {}, {}, $in0, $ring, $out0, $first, $end, $scratch)",
                       module.function("dsp/strip.c", macros, driver_bytes), module.function(tile.code),
                       tile.rest ? module.function(*tile.rest) : "NULL", module.words(tile.pack(layer, order).data()));
  };
  const int64_t strips = round_up(layer.output_width, pixels) / pixels;
  const int64_t units = (layer.output_width * x.stride + strips * (x.size - x.stride)) / columns;
  const int64_t unit_cycles =
      4 + (run == 2 ? run : round_up(run, 4)) * (tile->inputs == Arithmetic::Inputs::widened ? 7 : 4) / 4;
  const int64_t gathering = strips * 90 + y.size * (strips * 44 + units * unit_cycles);
  return {{.name = "dsp conv in strips",
           .define = define,
           .access = rows_of(layer),
           .write_lead = 1,
           .scratch_bytes = tile->patch_bytes() + (pixels - 1) * arithmetic->bytes_of(apart),
           .overread_bytes = run == 3 ? 1 : 0,
           .stack_bytes = 128 + tile->code.stack_bytes,
           .cycles = tile->cycles(layer) + layer.images * layer.output_height * gathering,
           .code_bytes = driver_bytes + tile->code_bytes()}};
}

}  // namespace firn::codegen::dsp
