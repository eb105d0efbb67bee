#include "ops/product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/quantized/scaling.h"

namespace firn::ops {
namespace {

bool reaches_padding(const WindowAxis& axis, int64_t input_size, int64_t output_size) {
  return axis.pad_before > 0 || axis.input_index(output_size - 1, axis.size - 1) >= input_size;
}

Geometry row_of_pixels(int64_t pixels, int64_t depth, int64_t channels) {
  return {.input_width = pixels, .input_channels = depth, .output_width = pixels, .output_channels = channels};
}

template <typename Layer>
Product windowed_product(const Node& node, const Layer& layer) {
  Product product{Geometry::of(node.inputs[0].shape(), node.output().shape(), layer.window)};
  product.activation = layer.activation;
  return product;
}

std::optional<Product> matrices_product(const Node& node, const MatMul& op) {
  const Shape& left = node.inputs[0].shape();
  const Shape& result = node.output().shape();
  const int64_t images = element_count({result.begin(), result.end() - 2});
  Product product{row_of_pixels(result[result.size() - 2], left.back(), result.back()), Product::Form::matrices};
  product.images = images;
  product.channels_inner = !op.transpose_b;
  const bool broadcasts = node.inputs[0].type().count() != product.pixels() * product.depth() ||
                          node.inputs[1].type().count() != images * product.depth() * product.output_channels;
  const Type& type = node.inputs[0].type();
  if (broadcasts || !(type.is_float() || type.is_quantized())) return std::nullopt;
  return product;
}

/// The geometry and the activation.
std::optional<Product> outline_of_product(const Node& node) {
  if (const auto* matmul = node.op.as<MatMul>()) return matrices_product(node, *matmul);
  std::optional<Product> product;
  if (const auto* conv = node.op.as<Conv>()) {
    product = windowed_product(node, *conv);
    product->groups = conv->groups;
  } else if (const auto* depthwise = node.op.as<DepthwiseConv>()) {
    product = windowed_product(node, *depthwise);
    product->form = Product::Form::depthwise;
    product->groups = product->input_channels;
    product->channels_inner = true;
  } else if (const auto* transposed = node.op.as<TransposeConv>()) {
    product = windowed_product(node, *transposed);
    product->form = Product::Form::transposed;
  } else if (const auto* dense = node.op.as<Dense>()) {
    const int64_t channels = node.output().size(-1);
    product = {row_of_pixels(node.output().type().count() / channels, node.inputs[0].size(-1), channels),
               Product::Form::pointwise};
    product->activation = dense->activation;
  }
  if (!product || node.inputs[1].constant() == nullptr || node.inputs[2].constant() == nullptr) return std::nullopt;
  product->weights = *node.inputs[1].constant();
  product->bias = *node.inputs[2].constant();
  return product;
}

/// Sets `biases` from `bias` and the weights.
void fold_input_zero(Product& product) {
  product.biases = product.bias.to_ints();
  if (product.input_zero == 0) return;
  const std::span<const int8_t> weights = product.weights.data<int8_t>();
  const int64_t depth = product.depth();
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    product.biases[product.channels_inner ? i % product.output_channels : i / depth] -= product.input_zero * weights[i];
  }
  for (int64_t& bias : product.biases) bias = static_cast<int32_t>(bias);
}

void clear_weights(Product& product, int64_t channel) {
  const std::span<char> weights = product.weights.mutable_bytes();
  for (int64_t index = 0; index < product.depth(); ++index) weights[product.weight_index(channel, index)] = 0;
}

/// A factor of zero has no normalized() form that silences sums of 64 bits, so its channel loses its terms instead.
void clear_silent_channels(Product& product) {
  for (int64_t channel = 0; channel < product.output_channels; ++channel) {
    if (product.multipliers[channel].mantissa != 0) continue;
    clear_weights(product, channel);
    std::ranges::fill(product.bias.mutable_bytes().subspan(channel * sizeof(int64_t), sizeof(int64_t)), 0);
  }
}

void set_integer_epilogue(Product& product, const Node& node) {
  const Type& input = node.inputs[0].type();
  const Type& weights = node.inputs[1].type();
  const Type& output = node.output().type();
  product.input_zero = input.quant.zero_point();
  product.output_zero = output.quant.zero_point();
  std::tie(product.low, product.high) = stored_bounds(product.activation, output);
  if (product.form == Product::Form::matrices) {
    product.weight_zero = weights.quant.zero_point();
    product.wide = input.dtype == DType::i16;
    product.biases.resize(product.output_channels);
    product.multipliers.assign(product.output_channels, matmul_multiplier(input, weights, output));
  } else {
    product.wide = product.bias.dtype() == DType::i64;
    product.multipliers = node.op.as<Dense>() != nullptr
                              ? dense_multipliers(input, weights, output)
                              : convolution_multipliers(input, weights, output, product.output_channels);
    if (product.wide) clear_silent_channels(product);
    fold_input_zero(product);
  }
  std::ranges::transform(product.multipliers, product.multipliers.begin(), normalized);
}

/// Clears the weights of channels whose output no input can change.
void clear_constant_channels(Product& product) {
  for (int64_t channel = 0; channel < product.output_channels; ++channel) {
    const Product::Range sums = product.sum_range(channel);
    const Product::Range biased{sums.least + product.biases[channel], sums.most + product.biases[channel]};
    const Multiplier multiplier = product.multipliers[channel];
    const auto output = [&](int64_t sum) {
      return std::clamp<int64_t>(int64_t{rescale(static_cast<int32_t>(sum), multiplier)} + product.output_zero,
                                 product.low, product.high);
    };
    if (biased.fits(32) && multiplier.exponent <= 0 && output(biased.least) == output(biased.most)) {
      clear_weights(product, channel);
    }
  }
}

/// One axis of a phase of a transposed convolution.
struct PhaseAxis {
  WindowAxis window;
  int64_t outputs = 0;
  int64_t last_tap = 0;  // of the whole filter, which the phase's first tap is; at least its size for a tap of zeros
};

PhaseAxis phase_axis(const WindowAxis& whole, int64_t outputs, int64_t phase) {
  const int64_t first_tap = (phase + whole.pad_before) % whole.stride;
  const int64_t taps = std::max<int64_t>(1, (whole.size - first_tap + whole.stride - 1) / whole.stride);
  return {{.size = taps, .pad_before = taps - 1 - (phase + whole.pad_before) / whole.stride},
          (outputs - phase + whole.stride - 1) / whole.stride,
          first_tap + (taps - 1) * whole.stride};
}

}  // namespace

Geometry Geometry::of(const Shape& input, const Shape& output, const Window& window) {
  return {input[0], input[1], input[2], input[3], output[1], output[2], output[3], window};
}

bool Geometry::is_padded_x() const { return reaches_padding(window.x, input_width, output_width); }

bool Geometry::is_padded_y() const { return reaches_padding(window.y, input_height, output_height); }

Geometry Geometry::turned() const {
  // Down the rows a sequence can be fused with its neighbours; along a row, thin pixels are gathered in long runs.
  constexpr int64_t kThinPixel = 8;
  const bool is_row = input_height == 1 && output_height == 1 && window.y.size == 1 && window.y.pad_before == 0;
  const bool is_column = input_width == 1 && output_width == 1 && window.x.size == 1 && window.x.pad_before == 0;
  if (!(input_channels < kThinPixel ? is_column : is_row)) return *this;
  return {images,       input_width,   input_height,    input_channels,
          output_width, output_height, output_channels, {window.x, window.y}};
}

Multiplier normalized(Multiplier multiplier) {
  return multiplier.mantissa == 0 ? Multiplier{1 << 30, -31}
                                  : Multiplier{multiplier.mantissa, std::min(multiplier.exponent, 31)};
}

std::optional<Product> Product::of(const Node& node) {
  std::optional<Product> product = outline_of_product(node);
  if (!product) return product;
  product->output_stride = product->output_channels;
  product->input = node.inputs[0].dtype();
  product->output = node.output().dtype();
  if (!product->is_float()) set_integer_epilogue(*product, node);
  return product;
}

Product Product::simplified() const {
  if (form == Form::transposed || form == Form::matrices) return *this;
  Product simple = *this;
  if (!is_float() && !wide) clear_constant_channels(simple);
  Geometry& geometry = simple;
  geometry = turned();
  simple.form = groups > 1 && groups == input_channels ? Form::depthwise : Form::conv;
  const bool covers_image = window.y.size == input_height && window.x.size == input_width;
  const bool pixel_for_pixel = input_height == output_height && input_width == output_width;
  if (groups > 1 || is_padded() || !(covers_image || pixel_for_pixel)) return simple;
  geometry = row_of_pixels(pixels(), depth(), output_channels);
  simple.form = pixels() == 1 ? Form::dense : Form::pointwise;
  return simple;
}

Product Product::phase(int64_t y, int64_t x) const {
  const PhaseAxis down = phase_axis(window.y, output_height, y);
  const PhaseAxis across = phase_axis(window.x, output_width, x);
  Product part = *this;
  part.form = Form::conv;
  part.images = 1;
  part.window = {down.window, across.window};
  part.output_height = down.outputs;
  part.output_width = across.outputs;
  part.output_stride = output_channels * window.x.stride;
  part.weights =
      Tensor(weights.type().with_shape({output_channels, down.window.size, across.window.size, input_channels}));
  const int64_t tap_bytes = input_channels * size_of(weights.dtype());
  char* to = part.weights.mutable_bytes().data();
  for (int64_t channel = 0; channel < output_channels; ++channel) {
    for (int64_t tap = 0; tap < part.taps(); ++tap, to += tap_bytes) {
      const int64_t row = down.last_tap - tap / across.window.size * window.y.stride;
      const int64_t column = across.last_tap - tap % across.window.size * window.x.stride;
      if (row >= window.y.size || column >= window.x.size) continue;
      std::memcpy(to, &weights.bytes()[(channel * taps() + row * window.x.size + column) * tap_bytes], tap_bytes);
    }
  }
  if (!is_float()) fold_input_zero(part);
  return part;
}

int64_t Product::tap_offset(int64_t pixel, int64_t tap) const {
  const auto input_index = [&](const WindowAxis& axis, int64_t index, int64_t along) -> int64_t {
    if (form != Form::transposed) return axis.input_index(index, along);
    const int64_t spread = index + axis.pad_before - along;
    return spread % axis.stride == 0 ? spread / axis.stride : -1;
  };
  const int64_t image = pixel / (output_height * output_width);
  const int64_t y = input_index(window.y, pixel / output_width % output_height, tap / window.x.size);
  const int64_t x = input_index(window.x, pixel % output_width, tap % window.x.size);
  if (y < 0 || y >= input_height || x < 0 || x >= input_width) return -1;
  return ((image * input_height + y) * input_width + x) * input_channels;
}

int Product::weight_bits() const {
  if (form == Form::matrices) return 8 * static_cast<int>(size_of(input));
  const Quant& grid = weights.quant();
  const int bits = grid.bits > 0 && grid.bits <= 4 ? 4 : 8;
  if (!is_float()) return bits;
  if (grid.empty() || (grid.per_axis() && grid.axis != channel_axis())) return 32;
  for (int64_t channel = 0; channel < output_channels; ++channel) {
    for (int64_t index = 0; index < depth(); ++index) {
      const int64_t steps = weight(channel, index);
      const bool fits = Range{steps, steps}.fits(bits);
      if (!fits || static_cast<float>(steps) * grid.scale(channel) != float_weight(channel, index)) return 32;
    }
  }
  return bits;
}

int64_t Product::weight(int64_t channel, int64_t index) const {
  if (index >= depth() || channel >= output_channels) return 0;
  if (!is_float()) return static_cast<int8_t>(weights.bytes()[weight_index(channel, index)]);
  return saturate_to_int64(std::round(float_weight(channel, index) / weights.quant().scale(channel)));
}

float Product::float_weight(int64_t channel, int64_t index) const {
  return index < depth() && channel < output_channels ? weights.data<float>()[weight_index(channel, index)] : 0;
}

Product::Range Product::sum_range(int64_t channel) const {
  const auto [least, most] = range_of(input);
  const int64_t count = depth();
  if (form == Form::matrices) return {-count * least * least, count * least * least};
  const int8_t* weight = weights.data<int8_t>().data() + weight_index(channel, 0);
  const int64_t step = channels_inner ? output_channels : 1;
  int64_t positive = 0;
  int64_t negative = 0;
  for (int64_t index = 0; index < count; ++index)
    (weight[index * step] < 0 ? negative : positive) += weight[index * step];
  return {positive * least + negative * most, positive * most + negative * least};
}

bool Product::sums_fit(int bits, bool with_bias) const {
  for (int64_t channel = 0; channel < output_channels; ++channel) {
    const Range range = sum_range(channel);
    const int64_t added = with_bias ? biases[channel] : 0;
    if (!Range{added, added}.fits(62) || !Range{range.least + added, range.most + added}.fits(bits)) return false;
  }
  return true;
}

bool Product::shifts_right() const {
  return std::ranges::all_of(multipliers, [](const Multiplier& multiplier) { return multiplier.exponent < 0; });
}

bool Product::has_one_multiplier() const {
  return std::ranges::count(multipliers, multipliers.front()) == std::ssize(multipliers);
}

}  // namespace firn::ops
