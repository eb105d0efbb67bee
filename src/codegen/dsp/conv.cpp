// Convolutions and matrix products: C gathers the patches of a few pixels, and a tile multiplies them.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/tile.h"

namespace firn::codegen::dsp {
namespace {

/// What copying a word into a patch takes.
int64_t word_cycles(const Tile& tile) { return tile.inputs == Arithmetic::Inputs::widened ? 7 : 4; }

Bindings patch_macros(const Tile& tile) {
  return {{"FIRN_PIXELS", tile.pixels}, {"FIRN_FORM", static_cast<int>(tile.inputs)}};
}

/// Through pointwise.c. `constants` adds them, and gives their address.
Kernel pointwise_with(const Product& layer, const Tile& tile, const std::function<std::string(Module&)>& constants) {
  const int64_t pixel_bytes = layer.depth() * size_of(layer.input);
  const int64_t batch = tile.pixels * tile.tiles_per_call;
  const auto define = [=](Module& module) {
    const std::string sizes =
        module.array(DType::i32, {pixel_bytes, layer.output_stride * size_of(layer.output), tile.input_bytes(), batch});
    return fmt::format("{}({}, {}, {}, $in0, $out0, $count, $scratch)",
                       module.function("dsp/pointwise.c", patch_macros(tile), 170), sizes, module.function(tile.code),
                       constants(module));
  };
  const int64_t tiles = layer.images * round_up(layer.output_width, tile.pixels) / tile.pixels;
  const int64_t gathering = 24 + round_up(pixel_bytes, 4) / 4 * (2 + tile.pixels * word_cycles(tile));
  return {.name = "dsp pointwise",
          .define = define,
          .access = Items{layer.pixels()},
          .write_lead = 0,
          .scratch_bytes = tile.tiles_per_call * tile.input_bytes(),
          .overread_bytes = round_up(pixel_bytes, 4) - pixel_bytes,
          .stack_bytes = 80 + tile.code.stack_bytes,
          .cycles = tile.cycles(layer) + tiles * gathering + 24 * tiles / tile.tiles_per_call,
          .tile = tile.pixels,
          .code_bytes = tile.code.bytes};
}

/// How conv.c lays out a window.
struct WindowRuns {
  int64_t runs = 1;  // in a row
  DepthOrder order;
  bool unrolled = false;  // the loop over the rows

  static WindowRuns of(const Product& layer, const Context& context) {
    const auto& [y, x] = layer.window;
    WindowRuns window{.runs = x.dilation == 1 && layer.groups == 1 ? 1 : x.size};
    const int64_t word = 4 / size_of(layer.input);
    const int64_t length = x.size / window.runs * layer.group_inputs();
    const int64_t tail = length % word;
    // A loop is dear beside short runs, and more so if it has to place their tails.
    window.unrolled = length <= (tail > 0 ? 8 : 4) * word && y.size <= 12 && !context.save_flash;
    DepthOrder& order = window.order;
    for (int64_t run = 0; run < window.runs; ++run) {
      const auto add = [&](int64_t row, int64_t first, int64_t end) {
        for (int64_t i = first; i < end; ++i) order.push_back((row * window.runs + run) * length + i);
      };
      for (int64_t row = 0; row < y.size; ++row) add(row, 0, length - tail);
      for (int64_t row = 0; row < y.size && tail > 0; ++row) {
        add(row, length - tail, length);
        if ((row + 1) % (word / tail) == 0 || row == y.size - 1) order.resize(round_up(std::ssize(order), word), -1);
      }
    }
    return window;
  }
};

int64_t windows_inside(const ops::WindowAxis& axis, int64_t inputs, int64_t outputs) {
  int64_t count = 0;
  for (int64_t i = 0; i < outputs; ++i)
    count += axis.input_index(i) >= 0 && axis.input_index(i, axis.size - 1) < inputs;
  return count;
}

int64_t gathering_cycles(const Product& layer, const WindowRuns& window, const Tile& tile) {
  const auto& [y, x] = layer.window;
  const int64_t words = std::ssize(window.order) * size_of(layer.input) / 4;
  const int64_t inside = layer.images * windows_inside(y, layer.input_height, layer.output_height) *
                         windows_inside(x, layer.input_width, layer.output_width);
  const bool by_taps = layer.group_inputs() * size_of(layer.input) % 4 == 0;
  const bool places_tails = !window.unrolled && layer.depth() / y.size / window.runs * size_of(layer.input) % 4 != 0;
  const int64_t each = 22 + words * word_cycles(tile) + (places_tails ? 24 : 3) * window.runs * y.size;
  const int64_t at_edge =
      by_taps ? 14 * layer.taps() : (window.unrolled ? 6 : 14) * words + 24 * round_up(words, y.size) / y.size;
  return layer.groups * (layer.pixels() * each + (layer.pixels() - inside) * at_edge +
                         layer.images * layer.output_height * (20 + 12 * y.size));
}

std::optional<Kernel> windowed(const Product& layer, const Context& context) {
  const WindowRuns window = WindowRuns::of(layer, context);
  const std::optional<Tile> tile = Tile::of(layer, {.depth = std::ssize(window.order)}, context);
  if (!tile) return std::nullopt;
  const auto define = [=, tile = *tile](Module& module) {
    const Bytes constants = tile.pack(layer, window.order);
    Bindings macros = conv_macros(layer, window.unrolled ? layer.window.y.size : 1);
    for (const auto& macro : patch_macros(tile)) macros.push_back(macro);
    macros.insert(macros.end(), {{"FIRN_TILES", tile.tiles_per_call},
                                 {"FIRN_TILE_WORDS", tile.input_bytes() / 4},
                                 {"FIRN_RUNS", window.runs},
                                 {"FIRN_GROUP_WORDS", layer.groups > 1 ? constants.size() / 4 / layer.groups : 0}});
    const int64_t code_bytes = (260 + (window.unrolled ? 3 * layer.depth() : 120)) * (layer.is_padded() ? 2 : 1);
    return fmt::format("{}({}, {}, $in0, $ring, $out0, $first, $end, $scratch)",
                       module.function("dsp/conv.c", macros, code_bytes), module.function(tile.code),
                       module.words(constants.data()));
  };
  return Kernel{.name = "dsp conv",
                .define = define,
                .access = rows_of(layer),
                // A call's patches are all gathered before it writes, but each group reads the input anew.
                .write_lead = layer.groups == 1 ? 1 : kNoOverlap,
                .scratch_bytes = tile->tiles_per_call * tile->input_bytes(),
                .overread_bytes = layer.group_inputs() * size_of(layer.input) % 4 == 0 ? 0 : 3,
                .stack_bytes = 176 + 8 * layer.window.y.size + tile->code.stack_bytes,
                .cycles = tile->cycles(layer) + gathering_cycles(layer, window, *tile),
                .tile = tile->pixels,
                .code_bytes = 500 + tile->code.bytes};
}

/// Each right factor is first laid out as constants, in the scratch behind the patches.
std::optional<Kernel> matrices(const Product& layer, const Tile& tile) {
  constexpr int64_t kMostScratch = 8192;
  const int64_t bytes = tile.header.size() + 4 * tile.blocks(layer) * tile.channels * (tile.bias_words + tile.steps);
  const bool centred = layer.input == DType::i8 || (layer.input_zero == 0 && layer.weight_zero == 0);
  if (bytes > kMostScratch || !centred) return std::nullopt;
  std::string constants = fmt::format("(uint32_t *)$scratch + {}", tile.tiles_per_call * tile.input_bytes() / 4);
  Kernel kernel = pointwise_with(layer, tile, [constants](Module&) { return constants; });
  kernel.define = [=, multiply = kernel.define](Module& module) {
    const std::string lay_out = module.function("dsp/matrices.c",
                                                {{"FIRN_ELEMENT", c_type(layer.input)},
                                                 {"FIRN_DEPTH", layer.depth()},
                                                 {"FIRN_COLUMNS", layer.output_channels},
                                                 {"FIRN_DOWN", layer.channels_inner ? layer.output_channels : 1},
                                                 {"FIRN_ACROSS", layer.channels_inner ? 1 : layer.depth()},
                                                 {"FIRN_BLOCK", tile.channels},
                                                 {"FIRN_HEADER_WORDS", tile.header.size() / 4},
                                                 {"FIRN_BIAS_WORDS", tile.bias_words}},
                                                240);
    const auto of_image = [](std::string_view pointer, int64_t count) {
      return fmt::format("{} + image * {}", pointer, count);
    };
    return fmt::format(
        "for (int32_t image = 0; image < $count; ++image) {}({}, {}, {}, {}, {}), {}", lay_out,
        module.words(tile.header.data()), layer.input_zero, layer.weight_zero,
        of_image("$in1", layer.depth() * layer.output_channels), constants,
        with_placeholders(multiply(module), {{"in0", of_image("$in0", layer.output_width * layer.depth())},
                                             {"out0", of_image("$out0", layer.output_width * layer.output_channels)},
                                             {"count", layer.output_width}}));
  };
  kernel.name = "dsp matmul";
  kernel.access = Items{layer.images, {0, 1}};
  kernel.write_lead = 1;
  kernel.tile = 1;
  kernel.scratch_bytes += bytes;
  kernel.cycles += layer.images * (150 + layer.output_channels * (24 + 6 * layer.depth()));
  return kernel;
}

}  // namespace

std::vector<Kernel> convolutions(const Product& layer, const Context& context) {
  std::optional<Kernel> kernel;
  if (layer.form == Product::Form::conv || layer.form == Product::Form::depthwise) {
    if (layer.form == Product::Form::conv || layer.group_channels() > 1) kernel = windowed(layer, context);
  } else if (layer.form != Product::Form::dense) {
    const std::optional<Tile> tile = Tile::of(layer, {.depth = layer.depth()}, context);
    if (!tile) return {};
    const auto constants = [layer, tile](Module& module) {
      return module.words(tile->pack(layer, plain_order(layer)).data());
    };
    kernel = layer.form == Product::Form::matrices ? matrices(layer, *tile) : pointwise_with(layer, *tile, constants);
  }
  return kernel ? std::vector{*kernel} : std::vector<Kernel>{};
}

}  // namespace firn::codegen::dsp
