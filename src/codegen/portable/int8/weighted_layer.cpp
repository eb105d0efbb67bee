#include "codegen/portable/int8/weighted_layer.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ops/convolution.h"
#include "ops/matrix.h"

namespace firn::codegen {
namespace {

bool reaches_padding(const ops::WindowAxis& axis, int64_t input_size, int64_t output_size) {
  return axis.pad_before > 0 || axis.input_index(output_size - 1, axis.size - 1) >= input_size;
}

/// A depthwise filter is [tap][channel].
std::vector<int8_t> channels_outermost(std::span<const int8_t> filter, int64_t channels) {
  std::vector<int8_t> weights(filter.size());
  const int64_t taps = std::ssize(filter) / channels;
  for (int64_t i = 0; i < std::ssize(filter); ++i) weights[i % channels * taps + i / channels] = filter[i];
  return weights;
}

/// Finds the simplest form that computes the same.
void simplify_form(WeightedLayer& layer) {
  using Form = WeightedLayer::Form;
  const ops::Window& window = layer.window;
  if (layer.groups > 1) {
    layer.form = layer.groups == layer.input_channels ? Form::depthwise : Form::conv;
    return;
  }
  if (layer.is_padded()) return;
  const bool covers_image = window.y.size == layer.input_height && window.x.size == layer.input_width;
  const bool pixel_for_pixel = layer.input_height == layer.output_height && layer.input_width == layer.output_width;
  if (!covers_image && !pixel_for_pixel) return;
  static_cast<Geometry&>(layer) = {.input_width = layer.pixels(),
                                   .input_channels = layer.depth(),
                                   .output_width = layer.pixels(),
                                   .output_channels = layer.output_channels};
  layer.form = layer.pixels() == 1 ? Form::dense : Form::pointwise;
}

}  // namespace

Geometry Geometry::of(const Shape& input, const Shape& output, const ops::Window& window) {
  Geometry g{input[0], input[1], input[2], input[3], output[1], output[2], output[3], window};
  // Down the rows a sequence can be fused with its neighbours; along a row, thin pixels are gathered in long runs.
  constexpr int64_t kThinPixel = 8;
  const bool is_row = g.input_height == 1 && g.output_height == 1 && window.y.size == 1 && window.y.pad_before == 0;
  const bool is_column = g.input_width == 1 && g.output_width == 1 && window.x.size == 1 && window.x.pad_before == 0;
  if (g.input_channels < kThinPixel ? is_column : is_row) {
    std::swap(g.input_height, g.input_width);
    std::swap(g.output_height, g.output_width);
    std::swap(g.window.y, g.window.x);
  }
  return g;
}

bool Geometry::is_padded_x() const { return reaches_padding(window.x, input_width, output_width); }

bool Geometry::is_padded() const { return is_padded_x() || reaches_padding(window.y, input_height, output_height); }

std::string Geometry::define(Module& module, int32_t input_zero) const {
  module.include("portable/window.c.h");
  return module.object("firn_window", {{"input_height", input_height},
                                       {"input_width", input_width},
                                       {"input_channels", input_channels},
                                       {"input_zero", input_zero},
                                       {"output_width", output_width},
                                       {"output_channels", output_channels},
                                       {"height", window.y.size},
                                       {"width", window.x.size},
                                       {"stride_y", window.y.stride},
                                       {"stride_x", window.x.stride},
                                       {"dilation_y", window.y.dilation},
                                       {"dilation_x", window.x.dilation},
                                       {"pad_top", window.y.pad_before},
                                       {"pad_left", window.x.pad_before}});
}

ops::Multiplier normalized(ops::Multiplier multiplier) {
  return multiplier.mantissa == 0 ? ops::Multiplier{1 << 30, -31}
                                  : ops::Multiplier{multiplier.mantissa, std::min(multiplier.exponent, 31)};
}

std::optional<WeightedLayer> WeightedLayer::of(const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  const auto* depthwise = node.op.as<ops::DepthwiseConv>();
  const auto* dense = node.op.as<ops::Dense>();
  if (conv == nullptr && depthwise == nullptr && dense == nullptr) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  const Tensor* filter = node.inputs[1].constant();
  const Tensor* bias = node.inputs[2].constant();
  if (input.dtype != DType::i8 || output.dtype != DType::i8 || filter == nullptr || bias == nullptr)
    return std::nullopt;

  WeightedLayer layer;
  const int64_t channels = output.shape.back();
  const std::span<const int8_t> stored = filter->data<int8_t>();
  layer.weights =
      depthwise != nullptr ? channels_outermost(stored, channels) : std::vector(stored.begin(), stored.end());
  ops::Activation activation = ops::Activation::none;
  if (dense != nullptr) {
    const int64_t vectors = output.count() / channels;
    static_cast<Geometry&>(layer) = {1, 1, vectors, input.shape.back(), 1, vectors, channels};
    layer.multipliers = ops::dense_multipliers(input, filter->type(), output);
    activation = dense->activation;
  } else {
    static_cast<Geometry&>(layer) =
        Geometry::of(input.shape, output.shape, conv != nullptr ? conv->window : depthwise->window);
    layer.groups = conv != nullptr ? conv->groups : layer.input_channels;
    layer.multipliers = ops::convolution_multipliers(input, filter->type(), output, channels);
    activation = conv != nullptr ? conv->activation : depthwise->activation;
  }
  simplify_form(layer);
  layer.input_zero = input.quant.zero_point();
  layer.output_zero = output.quant.zero_point();
  std::tie(layer.low, layer.high) = ops::stored_bounds(activation, output);
  const int64_t depth = layer.depth();
  for (const int64_t given : bias->to_ints()) {
    const auto own = layer.weights.begin() + std::ssize(layer.biases) * depth;
    layer.biases.push_back(
        static_cast<int32_t>(given - layer.input_zero * std::accumulate(own, own + depth, int64_t{0})));
  }
  std::ranges::transform(layer.multipliers, layer.multipliers.begin(), normalized);
  return layer;
}

bool WeightedLayer::shifts_right() const {
  return std::ranges::all_of(multipliers, [](const ops::Multiplier& multiplier) { return multiplier.exponent < 0; });
}

bool WeightedLayer::has_one_multiplier() const {
  return std::ranges::count(multipliers, multipliers.front()) == std::ssize(multipliers);
}

Bindings WeightedLayer::conv_macros() const {
  constexpr int64_t kShortPatch = 48;  // bytes; in longer ones the loop over rows costs little
  return {{"FIRN_INPUT_HEIGHT", input_height},
          {"FIRN_INPUT_WIDTH", input_width},
          {"FIRN_INPUT_CHANNELS", input_channels},
          {"FIRN_INPUT_ZERO", fmt::format("({})", input_zero)},
          {"FIRN_OUTPUT_WIDTH", output_width},
          {"FIRN_OUTPUT_CHANNELS", output_channels},
          {"FIRN_GROUPS", groups},
          {"FIRN_WINDOW_HEIGHT", window.y.size},
          {"FIRN_WINDOW_WIDTH", window.x.size},
          {"FIRN_STRIDE_Y", window.y.stride},
          {"FIRN_STRIDE_X", window.x.stride},
          {"FIRN_DILATION_Y", window.y.dilation},
          {"FIRN_DILATION_X", window.x.dilation},
          {"FIRN_PAD_TOP", window.y.pad_before},
          {"FIRN_PAD_LEFT", window.x.pad_before},
          {"FIRN_UNROLLED_ROWS", depth() <= kShortPatch ? window.y.size : 1},
          {"FIRN_PADDED_Y", reaches_padding(window.y, input_height, output_height) ? 1 : 0},
          {"FIRN_PADDED_X", is_padded_x() ? 1 : 0}};
}

TileConstants TileConstants::interleaved(const WeightedLayer& layer, int64_t block, int64_t groups, int64_t grain) {
  TileConstants constants{.depth = round_up(layer.depth(), grain), .channels = layer.output_channels / groups};
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t end = (group + 1) * constants.channels;
    for (int64_t first = group * constants.channels; first < end; first += block) {
      for (int64_t channel = first; channel < first + block; ++channel) {
        constants.biases.push_back(channel < end ? layer.biases[channel] : 0);
      }
      for (int64_t index = 0; index < constants.depth; ++index) {
        for (int64_t channel = first; channel < first + block; ++channel) {
          constants.weights += static_cast<char>(channel < end ? layer.weight(channel, index) : 0);
        }
      }
    }
  }
  return constants;
}

std::string TileConstants::define(Module& module, const WeightedLayer& layer) const {
  const bool uniform = layer.has_one_multiplier();
  std::vector<int64_t> mantissas;
  std::vector<int64_t> exponents;
  for (const ops::Multiplier& multiplier : std::span(layer.multipliers).first(uniform ? 1 : layer.multipliers.size())) {
    mantissas.push_back(multiplier.mantissa);
    exponents.push_back(multiplier.exponent);
  }
  module.include("portable/int8/tile.c.h");
  return module.object("firn_tile_layer",
                       {{"weights", module.array(Tensor::from_bytes({DType::i8, {std::ssize(weights)}}, weights))},
                        {"biases", module.array(DType::i32, biases)},
                        {"depth", depth},
                        {"channels", channels},
                        {"output_stride", layer.output_channels},
                        {"scaling.mantissas", module.array(DType::i32, mantissas)},
                        {"scaling.exponents", module.array(DType::i8, exponents)},
                        {"scaling.index_mask", uniform ? 0 : -1},
                        {"scaling.zero_point", layer.output_zero},
                        {"scaling.low", layer.low},
                        {"scaling.high", layer.high}});
}

}  // namespace firn::codegen
