// Depthwise convolutions with one output for each input channel.
#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/packing.h"

namespace firn::codegen::dsp {
namespace {

std::optional<Product> as_depthwise(const Product& given) {
  std::optional<Product> layer = int8_only(given);
  const bool fits = layer && layer->form == Product::Form::depthwise && layer->group_channels() == 1;
  return fits ? layer : std::nullopt;
}

/// See codegen/dsp/depthwise_pixel.c.
std::string pack_by_four_channels(const Product& layer) {
  Stream stream;
  for (int64_t start = 0; start < layer.output_channels; start += 4) {
    const int64_t c = std::min(start, layer.output_channels - 4);
    const auto w = [&](int64_t lane, int64_t tap) { return layer.weight(c + lane, tap); };
    for (int64_t lane = 0; lane < 4; ++lane) stream.word(layer.biases[c + lane]);
    if (layer.taps() % 2 != 0) stream.bytes({w(0, 0), w(1, 0), w(2, 0), w(3, 0)});
    for (int64_t tap = layer.taps() % 2; tap < layer.taps(); tap += 2) {
      stream.bytes({w(0, tap), w(1, tap), w(0, tap + 1), w(1, tap + 1)});
      stream.bytes({w(2, tap), w(3, tap), w(2, tap + 1), w(3, tap + 1)});
    }
    stream.four_scales(layer, c);
  }
  return stream.data();
}

/// How codegen/dsp/depthwise_3x3_row.c goes along a row: rounds of a loop, some more outputs, and the last one.
struct Slide {
  int64_t round = 0;
  int64_t rounds = 0;
  int64_t rest = 0;

  static Slide along(const Product& layer) {
    const int64_t outputs = layer.output_width - 1;
    const int64_t longest = layer.window.x.stride == 1 ? 4 : 3;
    if (outputs <= longest + 1) return {0, 0, outputs};
    const auto cost = [&](int64_t round) { return outputs / round + 2 * (round + outputs % round); };
    int64_t best = 2;
    for (int64_t round = 3; round <= longest; ++round) best = cost(round) < cost(best) ? round : best;
    return {best, outputs / best, outputs % best};
  }
};

int64_t columns_past_edge(const Product& layer) {
  return std::max<int64_t>(0, layer.window.x.input_index(layer.output_width - 1, 2) - (layer.input_width - 1));
}

bool can_slide(const Product& layer) {
  const ops::WindowAxis& x = layer.window.x;
  const ops::WindowAxis& y = layer.window.y;
  const bool middle_row_inside =
      y.input_index(0, 1) >= 0 && y.input_index(layer.output_height - 1, 1) < layer.input_height;
  // The limits are those of the instructions' immediate fields.
  return y.size == 3 && x.size == 3 && x.stride <= 2 && x.dilation == 1 && x.pad_before <= 1 &&
         columns_past_edge(layer) <= 1 && middle_row_inside && layer.input_channels <= 4095 &&
         layer.input_width * layer.input_channels <= 65536 && Slide::along(layer).rounds <= 255;
}

std::string pack_by_channel(const Product& layer, const Slide& slide) {
  Stream stream;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    const auto w = [&](int64_t row, int64_t column) { return layer.weight(channel, 3 * row + column); };
    stream.bytes({w(0, 0), w(0, 1), w(1, 0), w(1, 1)});
    stream.bytes({w(0, 2), w(2, 0), w(1, 2), w(2, 1)});
    stream.bytes({shift_less_one(layer, channel), slide.rounds, w(2, 2), w(2, 2) >> 8});
    stream.word(layer.biases[channel]);
    stream.word(doubled_mantissa(layer, channel));
  }
  return stream.data();
}

std::string sliding_row_function(Module& module, const Product& layer, const Slide& slide) {
  const ops::WindowAxis& x = layer.window.x;
  const int64_t pad_right = columns_past_edge(layer);
  Bindings macros = clamp_macros(layer);
  macros.insert(macros.end(), {{"FIRN_CHANNELS", layer.input_channels},
                               {"FIRN_STRIDE", x.stride},
                               {"FIRN_PAD_LEFT", x.pad_before},
                               {"FIRN_PAD_RIGHT", pad_right},
                               {"FIRN_COLUMNS", x.input_index(layer.output_width - 1, 2) + 1 - pad_right},
                               {"FIRN_OUTPUT_WIDTH", layer.output_width},
                               {"FIRN_ROUND", slide.round},
                               {"FIRN_REST", slide.rest},
                               {"FIRN_INPUT_ZERO", layer.input_zero},
                               {"FIRN_OFFSET", rounding_offset(layer)}});
  return module.function("dsp/depthwise_3x3_row.c", macros, 240 + (slide.round + slide.rest) * (48 + 16 * x.stride));
}

}  // namespace

std::optional<Kernel> select_depthwise(const Product& given, const Context& context) {
  const std::optional<Product> layer = as_depthwise(given);
  if (!layer || layer->output_channels < 4 || layer->taps() < 2) return std::nullopt;
  const auto define = [](Module& module, const Product& layer, Bindings& macros) {
    Bindings own = clamp_macros(layer);
    own.emplace_back("FIRN_ODD", layer.taps() % 2);
    macros.emplace_back("FIRN_LAYER", "firn_dsp_depthwise_layer");
    macros.emplace_back("FIRN_PIXEL",
                        module.function("dsp/depthwise_pixel.c", own, 290) + "(layer, taps, offset, output)");
    return module.object("firn_dsp_depthwise_layer", {{"weights", module.words(pack_by_four_channels(layer))},
                                                      {"taps", layer.taps()},
                                                      {"channels", layer.output_channels},
                                                      {"offset", rounding_offset(layer)}});
  };
  const int64_t cycles = layer->pixels() * round_up(layer->output_channels, 4) / 4 * (46 + 25 * layer->taps() / 2);
  return depthwise_kernel(*layer, {"dsp depthwise", cycles, define}, context.features());
}

std::optional<Kernel> select_depthwise_3x3(const Product& given, const Context& context) {
  const std::optional<Product> layer = as_depthwise(given);
  if (!layer || context.save_flash || !can_slide(*layer)) return std::nullopt;
  const Slide slide = Slide::along(*layer);
  const auto define = [layer = *layer, slide](Module& module) {
    return fmt::format("{}(&{}, {}, {}, $in0, $ring, $out0, $first, $end)",
                       module.function("dsp/depthwise_3x3.c", {}, 170), define_window(module, layer, 0),
                       module.words(pack_by_channel(layer, slide)), sliding_row_function(module, layer, slide));
  };
  const int64_t row_cycles = 36 + 5 * slide.rounds + layer->output_width * (15 + 4 * layer->window.x.stride);
  return Kernel{.name = "dsp depthwise 3x3",
                .define = define,
                .access = rows_of(*layer),
                .write_lead = 1,
                .stack_bytes = 144,
                .cycles = layer->images * layer->output_height * (110 + layer->output_channels * row_cycles)};
}

}  // namespace firn::codegen::dsp
