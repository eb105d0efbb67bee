// The one view of convolutions, dense layers and matrix products: output channel o of a pixel is the product of row o
// of the weights with a patch of the input, plus a bias, rescaled and clamped.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"
#include "ops/activation.h"
#include "ops/fixed_point.h"
#include "ops/window.h"

namespace firn::ops {

/// A window over channels-last images.
struct Geometry {
  int64_t images = 1;
  int64_t input_height = 1;
  int64_t input_width = 1;
  int64_t input_channels = 1;
  int64_t output_height = 1;
  int64_t output_width = 1;
  int64_t output_channels = 1;
  Window window;

  static Geometry of(const Shape& input, const Shape& output, const Window& window);

  [[nodiscard]] int64_t taps() const { return window.y.size * window.x.size; }
  [[nodiscard]] int64_t pixels() const { return images * output_height * output_width; }
  /// Whether any window reaches into the padding.
  [[nodiscard]] bool is_padded_x() const;
  [[nodiscard]] bool is_padded_y() const;
  [[nodiscard]] bool is_padded() const { return is_padded_x() || is_padded_y(); }
  /// An image of one row or one column, turned the way that suits kernels. Its bytes, and its filter's, are the same.
  [[nodiscard]] Geometry turned() const;
};

struct Product : Geometry {
  enum class Form : uint8_t {
    dense,       // one vector
    pointwise,   // each pixel on its own: one row of `pixels()`
    depthwise,   // one input channel in each group
    conv,        // any other window
    transposed,  // the window spreads each input pixel over the output
    matrices,    // as pointwise, but each of the `images` has weights of its own, which are the node's input 1
  };
  /// The least and the greatest value of a sum.
  struct Range {
    int64_t least = 0;
    int64_t most = 0;

    [[nodiscard]] bool fits(int bits) const { return least >= -(1LL << (bits - 1)) && most < 1LL << (bits - 1); }
  };

  Form form = Form::conv;
  int64_t groups = 1;
  int64_t output_stride = 1;  // elements from one output pixel to the next; only a phase has more than its channels
  DType input = DType::f32;
  DType output = DType::f32;
  Tensor weights;               // the node's own; empty for matrices
  bool channels_inner = false;  // the weights are [depth][channel], not [channel][depth]
  Tensor bias;                  // likewise
  Activation activation = Activation::none;

  // The integer epilogue: clamp(rescale(sum of weights x stored inputs + bias) + output_zero, low, high).
  int32_t input_zero = 0;
  int32_t weight_zero = 0;  // of matrices; constant weights are symmetric
  int32_t output_zero = 0;
  int32_t low = 0;
  int32_t high = 0;
  bool wide = false;                    // the sums have 64 bits and take rescale_wide(); else they wrap to 32
  std::vector<int64_t> biases;          // less the input's zero point times the channel's constant weights
  std::vector<Multiplier> multipliers;  // for each output channel; all normalized()

  /// Nothing unless the node is such a layer with constant weights, or a MatMul whose leading axes are equal.
  static std::optional<Product> of(const Node& node);
  /// The same sums in the simplest form, and turned().
  [[nodiscard]] Product simplified() const;
  /// The outputs (y + i * stride, x + j * stride) of a transposed convolution, as a product of one image that meets no
  /// inserted zeros. Its pad_before may be negative.
  [[nodiscard]] Product phase(int64_t y, int64_t x) const;

  /// The length of a patch: for each tap, the group's input channels.
  [[nodiscard]] int64_t depth() const { return taps() * group_inputs(); }
  [[nodiscard]] int64_t group_inputs() const { return input_channels / groups; }
  [[nodiscard]] int64_t group_channels() const { return output_channels / groups; }
  /// The axis of `weights` that runs over the output channels.
  [[nodiscard]] int64_t channel_axis() const { return channels_inner ? weights.rank() - 1 : 0; }
  /// Where element `index` of a channel's row stands in `weights`.
  [[nodiscard]] int64_t weight_index(int64_t channel, int64_t index) const {
    return channels_inner ? index * output_channels + channel : channel * depth() + index;
  }
  /// The input channel that it multiplies.
  [[nodiscard]] int64_t input_channel(int64_t channel, int64_t index) const {
    return channel / group_channels() * group_inputs() + index % group_inputs();
  }
  /// Where in the input the channels under a tap of an output pixel start, or -1 in the padding.
  [[nodiscard]] int64_t tap_offset(int64_t pixel, int64_t tap) const;

  [[nodiscard]] bool is_float() const { return input == DType::f32; }
  [[nodiscard]] bool is(DType from, DType to) const { return input == from && output == to; }
  /// What a weight needs: 4, 8 or 32. Float weights need 8 or 4 if they all lie on the grid that their type names.
  [[nodiscard]] int weight_bits() const;
  /// An integer weight, or a float one in steps of its grid. Zero past the depth or the channels.
  [[nodiscard]] int64_t weight(int64_t channel, int64_t index) const;
  /// Likewise zero outside.
  [[nodiscard]] float float_weight(int64_t channel, int64_t index) const;
  /// Of a channel's weights times any stored inputs, without the bias.
  [[nodiscard]] Range sum_range(int64_t channel) const;
  /// Whether every channel's sum fits a signed integer of so many bits, with or without its entry of `biases`.
  [[nodiscard]] bool sums_fit(int bits, bool with_bias) const;

  /// Whether every multiplier ends in a right shift, as most do.
  [[nodiscard]] bool shifts_right() const;
  [[nodiscard]] bool has_one_multiplier() const;
  /// Whether the clamp lets negative results through, for which rounding ties upward would be wrong.
  [[nodiscard]] bool keeps_negatives() const { return low < output_zero; }
};

/// The same factor with a mantissa of at least 2^30 and an exponent of at most 31; zero becomes a factor that rounds
/// every sum to zero.
Multiplier normalized(Multiplier multiplier);

}  // namespace firn::ops
