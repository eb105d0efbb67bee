// An int8 convolution, depthwise convolution or dense layer in one form, from which every family packs its weights.
#pragma once

#include "codegen/kernel.h"
#include "ops/fixed_point.h"
#include "plan/allocator.h"

namespace firn::codegen {

/// A window over a channels-last image. An image of one row or one column is turned the way that suits kernels: its
/// bytes, and its filter's, are the same either way.
struct Geometry {
  int64_t images = 1;
  int64_t input_height = 1;
  int64_t input_width = 1;
  int64_t input_channels = 1;
  int64_t output_height = 1;
  int64_t output_width = 1;
  int64_t output_channels = 1;
  ops::Window window;

  static Geometry of(const Shape& input, const Shape& output, const ops::Window& window);

  [[nodiscard]] int64_t taps() const { return window.y.size * window.x.size; }
  [[nodiscard]] int64_t pixels() const { return images * output_height * output_width; }
  /// Whether any window reaches into the padding.
  [[nodiscard]] bool is_padded_x() const;
  [[nodiscard]] bool is_padded() const;
  [[nodiscard]] Rows rows() const { return {output_height, input_height, window.y, images}; }
  /// Adds a firn_window (codegen/portable/window.c.h) and returns its name.
  std::string define(Module& module, int32_t input_zero) const;
};

struct WeightedLayer : Geometry {
  enum class Form {
    dense,      // one vector
    pointwise,  // each pixel on its own
    depthwise,  // one input channel in each group
    conv,
  };

  Form form = Form::conv;
  int64_t groups = 1;
  int32_t input_zero = 0;
  int32_t output_zero = 0;
  int32_t low = -128;
  int32_t high = 127;
  std::vector<int8_t> weights;               // [output channel][tap][input channel in the group]
  std::vector<int32_t> biases;               // less the input's zero point times the channel's weights
  std::vector<ops::Multiplier> multipliers;  // for each output channel; no mantissa is under 2^30

  /// Nothing unless the node is such a layer, with int8 input and output.
  static std::optional<WeightedLayer> of(const Node& node);

  [[nodiscard]] int64_t depth() const { return taps() * input_channels / groups; }
  [[nodiscard]] int64_t group_channels() const { return output_channels / groups; }
  /// Zero past the depth.
  [[nodiscard]] int8_t weight(int64_t channel, int64_t index) const {
    return index < depth() ? weights[channel * depth() + index] : int8_t{0};
  }
  /// Whether every multiplier ends in a right shift, as most do.
  [[nodiscard]] bool shifts_right() const;
  [[nodiscard]] bool has_one_multiplier() const;
  /// Whether the clamp lets negative results through, for which rounding ties upward would be wrong.
  [[nodiscard]] bool keeps_negatives() const { return low < output_zero; }
  /// The macros that give codegen/portable/int8/conv.c this shape.
  [[nodiscard]] Bindings conv_macros() const;
};

/// The same factor with a mantissa of at least 2^30 and an exponent of at most 31; zero becomes a factor that rounds
/// every sum to zero.
ops::Multiplier normalized(ops::Multiplier multiplier);

/// The layer's weights as a firn_tile_layer (codegen/portable/int8/tile.c.h) wants them, `block` channels together.
struct TileConstants {
  std::string weights;
  std::vector<int64_t> biases;
  int64_t depth = 0;
  int64_t channels = 0;

  /// `groups` is the layer's, or 1 to run a depthwise layer's channels together. The depth is filled up to a
  /// multiple of `grain`.
  static TileConstants interleaved(const WeightedLayer& layer, int64_t block, int64_t groups, int64_t grain = 1);
  /// Adds the firn_tile_layer and returns its name.
  std::string define(Module& module, const WeightedLayer& layer) const;
};

/// Rough cycles of the C kernels, for the cost model.
struct PlainCosts {
  int64_t multiply_add;
  int64_t requantize;

  static PlainCosts on(Isa isa) { return isa == Isa::thumb1 ? PlainCosts{7, 60} : PlainCosts{3, 28}; }
};

using plan::round_up;

}  // namespace firn::codegen
