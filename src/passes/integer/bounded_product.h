// An int8 convolution or dense layer as sums that can be bounded, and from which constant inputs can be taken out.
#pragma once

#include <optional>
#include <vector>

#include "ops/product.h"

namespace firn::passes {

/// The stored values that one channel of a tensor can hold, whatever the model's inputs.
struct ChannelRange {
  int32_t low = INT8_MIN;
  int32_t high = INT8_MAX;

  [[nodiscard]] bool is_constant() const { return low == high; }
};

using ChannelRanges = std::vector<ChannelRange>;

/// Holds weights and biases that give the layer's own results, but read no input that they can do without: constant
/// inputs are in the bias, and a constant output has a bias alone.
class BoundedProduct {
 public:
  /// Nothing unless `node` is an int8 convolution without groups, a depthwise one without a multiplier, or a dense
  /// layer. That may read a flattened image: its input's last axis is then `inputs` repeated.
  static std::optional<BoundedProduct> of(const Node& node, const ChannelRanges& inputs);

  [[nodiscard]] bool is_depthwise() const { return product_.form == ops::Product::Form::depthwise; }
  [[nodiscard]] const ChannelRanges& outputs() const { return outputs_; }
  /// Marks in `inputs` the channels that the marked `outputs` read.
  void mark_inputs(const std::vector<bool>& outputs, std::vector<bool>& inputs) const;

  /// The weights and the bias for these channels only.
  [[nodiscard]] Tensor weights(const std::vector<int64_t>& outputs, const std::vector<int64_t>& inputs) const;
  [[nodiscard]] Tensor bias(const std::vector<int64_t>& outputs) const;

 private:
  BoundedProduct(ops::Product product, const ChannelRanges& inputs);

  /// Calls `work(index in the weights, tap, input channel)` for each weight of an output channel.
  template <typename Work>
  void for_each_weight(int64_t output, const Work& work) const;
  /// Takes constant inputs into the bias, and returns the bounds of the sum.
  std::pair<int64_t, int64_t> fold_constant_inputs(int64_t output, const ChannelRanges& inputs);

  ops::Product product_;
  int64_t input_channels_;
  std::vector<bool> tap_meets_padding_;
  std::vector<int64_t> bias_;
  ChannelRanges outputs_;
};

}  // namespace firn::passes
