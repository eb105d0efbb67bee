// Every weighted layer, seen as matrices: output o is the product of row o with a patch of the input.
#pragma once

#include <span>

#include "ir/graph.h"
#include "ops/window.h"

namespace firn::quantize {

class Layer {
 public:
  /// `node` must be weighted.
  explicit Layer(const Node& node);

  [[nodiscard]] int64_t outputs() const { return outputs_; }
  /// The outputs, and the input's channels, fall into this many equal runs that do not mix.
  [[nodiscard]] int64_t groups() const { return groups_; }
  [[nodiscard]] int64_t group_channels() const { return channels_ / groups_; }
  [[nodiscard]] int64_t taps() const { return window_.y.size * window_.x.size; }
  /// The length of a row and of a patch: for each tap, the group's channels.
  [[nodiscard]] int64_t depth() const { return taps() * group_channels(); }
  /// How many patches one input has.
  [[nodiscard]] int64_t positions() const { return positions_; }

  /// The axis of the weight tensor that runs over the outputs.
  [[nodiscard]] int64_t output_axis() const { return depthwise_ ? 3 : 0; }
  /// Where element k of row o stands in the weight tensor.
  [[nodiscard]] int64_t weight_index(int64_t o, int64_t k) const {
    return depthwise_ ? k * outputs_ + o : o * depth() + k;
  }
  /// The input channel that it multiplies.
  [[nodiscard]] int64_t input_channel(int64_t o, int64_t k) const {
    return o / (outputs_ / groups_) * group_channels() + k % group_channels();
  }
  /// Where in the input the channels under a tap start, or -1 in the padding.
  [[nodiscard]] int64_t tap_offset(int64_t position, int64_t tap) const;

 private:
  [[nodiscard]] int64_t input_index(const ops::WindowAxis& axis, int64_t output, int64_t tap) const;

  Shape input_;
  Shape output_;
  ops::Window window_;
  int64_t outputs_;
  int64_t channels_;
  int64_t positions_;
  int64_t groups_ = 1;
  bool depthwise_ = false;
  bool transposed_ = false;
};

}  // namespace firn::quantize
