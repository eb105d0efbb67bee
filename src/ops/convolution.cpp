#include "ops/convolution.h"

#include "ops/detail/checks.h"
#include "ops/detail/layer.h"
#include "ops/detail/product.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

/// The sizes of a channels-last tensor.
struct Image {
  int64_t batches;
  int64_t height;
  int64_t width;
  int64_t channels;

  explicit Image(const Shape& shape) : batches(shape[0]), height(shape[1]), width(shape[2]), channels(shape[3]) {}
  [[nodiscard]] int64_t pixels() const { return batches * height * width; }
};

/// Calls `visit(tap, pixel)` for each tap of the window at pixel `centre` of `grid` that falls inside `image`.
template <typename Visit>
void for_each_tap(const Window& window, const Image& grid, int64_t centre, const Image& image, const Visit& visit) {
  const int64_t batch = centre / (grid.height * grid.width);
  const int64_t top = window.y.input_index(centre / grid.width % grid.height);
  const int64_t left = window.x.input_index(centre % grid.width);
  for (int64_t row = 0; row < window.y.size; ++row) {
    const int64_t y = top + row * window.y.dilation;
    if (y < 0 || y >= image.height) continue;
    for (int64_t column = 0; column < window.x.size; ++column) {
      const int64_t x = left + column * window.x.dilation;
      if (x >= 0 && x < image.width) visit(row * window.x.size + column, (batch * image.height + y) * image.width + x);
    }
  }
}

/// The rows of a scratch matrix that stays in the cache.
int64_t rows_per_block(int64_t row_length) { return std::max<int64_t>(32768 / row_length, 1); }

template <typename Factor, typename Sum>
void convolve(const Conv& op, const Image& in, const Image& out, const Factor* input, const Factor* filter, Sum* sums) {
  const int64_t channels = in.channels / op.groups;
  const int64_t filters = out.channels / op.groups;
  const int64_t depth = op.window.y.size * op.window.x.size * channels;
  if (op.window == Window{} && op.groups == 1) {
    add_product({out.pixels(), filters, depth, out.channels}, input, filter, sums);
    return;
  }
  const int64_t block = rows_per_block(depth);
  std::vector<Factor> patches;
  for (int64_t first = 0; first < out.pixels(); first += block) {
    const int64_t rows = std::min(block, out.pixels() - first);
    patches.assign(rows * depth, Factor{});
    for (int64_t group = 0; group < op.groups; ++group) {
      for (int64_t row = 0; row < rows; ++row) {
        Factor* patch = patches.data() + row * depth;
        for_each_tap(op.window, out, first + row, in, [&](int64_t tap, int64_t pixel) {
          std::copy_n(input + pixel * in.channels + group * channels, channels, patch + tap * channels);
        });
      }
      add_product({rows, filters, depth, out.channels}, patches.data(), filter + group * filters * depth,
                  sums + first * out.channels + group * filters);
    }
  }
}

template <typename Factor, typename Sum>
void convolve_depthwise(const Window& window, const Image& in, const Image& out, const Factor* input,
                        const Factor* filter, Sum* sums) {
  const int64_t channels = out.channels;
  const int64_t repeats = channels / in.channels;
  for (int64_t centre = 0; centre < out.pixels(); ++centre) {
    Sum* sum = sums + centre * channels;
    for_each_tap(window, out, centre, in, [&](int64_t tap, int64_t pixel) {
      const Factor* x = input + pixel * in.channels;
      const Factor* w = filter + tap * channels;
      if (repeats == 1) {
        for (int64_t c = 0; c < channels; ++c) sum[c] += static_cast<Sum>(x[c] * w[c]);
        return;
      }
      for (int64_t c = 0; c < in.channels; ++c) {
        for (int64_t o = c * repeats; o < (c + 1) * repeats; ++o) sum[o] += static_cast<Sum>(x[c] * w[o]);
      }
    });
  }
}

/// Multiplies input pixels by the whole filter, then adds each tap's share to the pixel that it lands on.
template <typename Factor, typename Sum>
void convolve_transposed(const Window& window, const Image& in, const Image& out, const Factor* input,
                         const Factor* filter, Sum* sums) {
  const int64_t taps = window.y.size * window.x.size;
  const int64_t columns = out.channels * taps;
  const int64_t block = rows_per_block(columns);
  std::vector<Sum> shares;
  for (int64_t first = 0; first < in.pixels(); first += block) {
    const int64_t rows = std::min(block, in.pixels() - first);
    shares.assign(rows * columns, Sum{});
    add_product({rows, columns, in.channels, columns}, input + first * in.channels, filter, shares.data());
    for (int64_t row = 0; row < rows; ++row) {
      const Sum* share = shares.data() + row * columns;
      for_each_tap(window, in, first + row, out, [&](int64_t tap, int64_t pixel) {
        for (int64_t o = 0; o < out.channels; ++o) sums[pixel * out.channels + o] += share[o * taps + tap];
      });
    }
  }
}

template <typename Accumulate>
void evaluate_convolution(Tensors inputs, Activation activation, Tensor& output, const Accumulate& accumulate) {
  const auto multipliers = [&] {
    return convolution_multipliers(inputs[0].type(), inputs[1].type(), output.type(), output.shape()[3]);
  };
  evaluate_layer(inputs, activation, multipliers, output, accumulate);
}

void expect_convolution(std::string_view op, Types inputs, const Window& window, int64_t channel_axis) {
  expect_inputs(op, inputs, 3);
  expect_rank(op, "input", inputs[0], 4);
  expect_rank(op, "a filter", inputs[1], 4);
  expect_layer(op, inputs, channel_axis);
  if (op != Conv::kName && inputs[0].dtype == DType::i16 && inputs[2].dtype != DType::i64) {
    throw error("bad-type", "{} on int16 input needs an int64 bias, not {}", op, to_string(inputs[2].dtype))
        .help("quantize the model again with int64 biases");
  }
  const Shape& filter = inputs[1].shape;
  if (filter[1] != window.y.size || filter[2] != window.x.size) {
    throw error("bad-shape", "{} has a {}x{} window, but a {}x{} filter", op, window.y.size, window.x.size, filter[1],
                filter[2]);
  }
}

Type convolution_result(const Type& input, const Window& window, int64_t channels) {
  const Shape& in = input.shape;
  return result_like(input, {in[0], window.y.output_size(in[1]), window.x.output_size(in[2]), channels});
}

int64_t transposed_size(const WindowAxis& axis, int64_t input_size) {
  constexpr int64_t kMost = limits::kTensorBytes;
  if (axis.dilation != 1 || axis.stride < 1 || axis.stride > kMost || axis.pad_before < 0 || axis.pad_before > kMost ||
      axis.pad_after < -kMost || axis.pad_after > kMost) {
    throw error("bad-attribute", "transpose_conv cannot have stride {}, dilation {} and padding {}, {}", axis.stride,
                axis.dilation, axis.pad_before, axis.pad_after);
  }
  const int64_t size = (input_size - 1) * axis.stride + axis.size - axis.pad_before - axis.pad_after;
  if (input_size < 1 || size < 1) {
    throw error("bad-shape", "transpose_conv makes {} cells out of {}", size, input_size).help("use less padding");
  }
  return size;
}

}  // namespace

std::string Conv::attributes() const {
  return to_string(window) + (groups != 1 ? fmt::format(" groups={}", groups) : "") + activation_suffix(activation);
}

Type Conv::infer(Types inputs) const {
  expect_convolution(kName, inputs, window, 0);
  const Shape& filter = inputs[1].shape;
  if (groups < 1 || filter[0] % groups != 0) {
    throw error("bad-attribute", "conv cannot divide {} output channels into {} groups", filter[0], groups);
  }
  if (inputs[0].shape[3] != filter[3] * groups) {
    throw error("bad-shape", "conv has a filter for {} input channels, but the input has {}", filter[3] * groups,
                inputs[0].shape[3])
        .help("check the input's shape and the order of its axes");
  }
  return convolution_result(inputs[0], window, filter[0]);
}

void Conv::evaluate(Tensors inputs, Tensor& output) const {
  evaluate_convolution(inputs, activation, output, [&](const auto* input, const auto* filter, auto* sums) {
    convolve(*this, Image(inputs[0].shape()), Image(output.shape()), input, filter, sums);
  });
}

int64_t Conv::macs(Types inputs, Types outputs) const {
  return outputs[0].count() * (inputs[1].count() / inputs[1].shape[0]);
}

std::string DepthwiseConv::attributes() const { return to_string(window) + activation_suffix(activation); }

Type DepthwiseConv::infer(Types inputs) const {
  expect_convolution(kName, inputs, window, 3);
  const Shape& filter = inputs[1].shape;
  const int64_t channels = inputs[0].shape[3];
  if (filter[0] != 1 || channels == 0 || filter[3] % channels != 0) {
    throw error("bad-shape", "depthwise_conv has a {} filter, which does not fit {} input channels", to_string(filter),
                channels)
        .help("check the input's shape and the order of its axes");
  }
  return convolution_result(inputs[0], window, filter[3]);
}

void DepthwiseConv::evaluate(Tensors inputs, Tensor& output) const {
  evaluate_convolution(inputs, activation, output, [&](const auto* input, const auto* filter, auto* sums) {
    convolve_depthwise(window, Image(inputs[0].shape()), Image(output.shape()), input, filter, sums);
  });
}

int64_t DepthwiseConv::macs(Types /*inputs*/, Types outputs) const {
  return outputs[0].count() * window.y.size * window.x.size;
}

std::string TransposeConv::attributes() const { return to_string(window) + activation_suffix(activation); }

Type TransposeConv::infer(Types inputs) const {
  expect_convolution(kName, inputs, window, 0);
  const Shape& in = inputs[0].shape;
  const Shape& filter = inputs[1].shape;
  if (in[3] != filter[3]) {
    throw error("bad-shape", "transpose_conv has a filter for {} input channels, but the input has {}", filter[3],
                in[3])
        .help("check the input's shape and the order of its axes");
  }
  return result_like(inputs[0], {in[0], transposed_size(window.y, in[1]), transposed_size(window.x, in[2]), filter[0]});
}

void TransposeConv::evaluate(Tensors inputs, Tensor& output) const {
  evaluate_convolution(inputs, activation, output, [&](const auto* input, const auto* filter, auto* sums) {
    convolve_transposed(window, Image(inputs[0].shape()), Image(output.shape()), input, filter, sums);
  });
}

int64_t TransposeConv::macs(Types inputs, Types /*outputs*/) const {
  return Image(inputs[0].shape).pixels() * inputs[1].count();
}

}  // namespace firn::ops
