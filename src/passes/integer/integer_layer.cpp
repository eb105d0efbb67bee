#include "passes/integer/integer_layer.h"

#include <algorithm>

#include "ops/fixed_point.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

/// For each tap of the window, whether some output finds it outside the image.
std::vector<bool> taps_meeting_padding(const Node& node, const ops::Window& window) {
  const auto outside = [&](const ops::WindowAxis& along, int64_t axis, int64_t tap) {
    return along.input_index(0, tap) < 0 ||
           along.input_index(node.output().size(axis) - 1, tap) >= node.inputs[0].size(axis);
  };
  std::vector<bool> taps;
  for (int64_t y = 0; y < window.y.size; ++y) {
    for (int64_t x = 0; x < window.x.size; ++x) taps.push_back(outside(window.y, 1, y) || outside(window.x, 2, x));
  }
  return taps;
}

/// Whether rescaling `sum` wraps nowhere. It is monotonic over such sums.
bool rescales_safely(int64_t sum, ops::Multiplier multiplier) {
  return multiplier.exponent < 31 && std::abs(sum) <= (INT32_MAX >> std::max(multiplier.exponent, 0));
}

}  // namespace

bool IntegerLayer::accepts(const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  const bool plain = (conv != nullptr && conv->groups == 1) || is_any<ops::Dense>(node.op) ||
                     (is_any<ops::DepthwiseConv>(node.op) && node.inputs[0].size(-1) == node.output().size(-1));
  return plain && node.inputs[0].dtype() == DType::i8 && node.output().dtype() == DType::i8 &&
         node.inputs[1].dtype() == DType::i8 && node.inputs[1].type().count() > 0 &&
         std::ranges::all_of(node.inputs[1].quant().zero_points, [](int32_t zero) { return zero == 0; });
}

template <typename Work>
void IntegerLayer::for_each_weight(int64_t output, const Work& work) const {
  const int64_t taps = std::ssize(tap_meets_padding_);
  for (int64_t tap = 0; tap < taps; ++tap) {
    if (depthwise_) {
      work(tap * input_channels_ + output, tap, output);
      continue;
    }
    const int64_t first = (output * taps + tap) * input_channels_;
    for (int64_t input = 0; input < input_channels_; ++input) work(first + input, tap, input);
  }
}

IntegerLayer::IntegerLayer(const Node& node, const ChannelRanges& inputs)
    : node_(&node),
      depthwise_(is_any<ops::DepthwiseConv>(node.op)),
      input_channels_(std::ssize(inputs)),
      weights_(*node.inputs[1].constant()),
      bias_(node.inputs[2].constant()->to_ints()) {
  const Type& input = node.inputs[0].type();
  const Type& result = node.output().type();
  const ops::Window* window = node.op.part<ops::Window>();
  tap_meets_padding_ =
      window != nullptr ? taps_meeting_padding(node, *window) : std::vector<bool>(input.shape.back() / input_channels_);
  const std::vector<ops::Multiplier> multipliers =
      window != nullptr ? ops::convolution_multipliers(input, weights_.type(), result, std::ssize(bias_))
                        : ops::dense_multipliers(input, weights_.type(), result);
  const std::pair<int32_t, int32_t> bounds =
      ops::stored_bounds(activation_of(node.op).value_or(ops::Activation::none), result);

  for (int64_t output = 0; output < std::ssize(bias_); ++output) {
    const ops::Multiplier multiplier = multipliers[output % multipliers.size()];
    const auto requantized = [&](int64_t sum) {
      const int64_t value = int64_t{ops::rescale(static_cast<int32_t>(sum), multiplier)} + result.quant.zero_point();
      return static_cast<int32_t>(std::min<int64_t>(std::max<int64_t>(value, bounds.first), bounds.second));
    };
    const auto [least, greatest] = fold_constant_inputs(output, inputs);
    const bool bounded = rescales_safely(least, multiplier) && rescales_safely(greatest, multiplier);
    outputs_.push_back(bounded ? ChannelRange{requantized(least), requantized(greatest)} : ChannelRange{});
    if (outputs_.back().is_constant()) {
      const std::span<int8_t> weights = weights_.mutable_data<int8_t>();
      for_each_weight(output, [&](int64_t index, int64_t, int64_t) { weights[index] = 0; });
      bias_[output] = std::clamp<int64_t>(0, least, greatest);
    }
  }
}

std::pair<int64_t, int64_t> IntegerLayer::fold_constant_inputs(int64_t output, const ChannelRanges& inputs) {
  const std::span<int8_t> weights = weights_.mutable_data<int8_t>();
  const int64_t zero_point = node_->inputs[0].quant().zero_point();
  int64_t least = 0;
  int64_t greatest = 0;
  for_each_weight(output, [&](int64_t index, int64_t tap, int64_t input) {
    const int8_t weight = weights[index];
    if (weight == 0) return;
    int64_t low = inputs[input].low - zero_point;
    int64_t high = inputs[input].high - zero_point;
    // Padding is real zero, so at the borders even a constant channel may not be constant.
    if (tap_meets_padding_[tap]) {
      low = std::min<int64_t>(low, 0);
      high = std::max<int64_t>(high, 0);
    }
    if (low == high) {
      bias_[output] += weight * low;
      weights[index] = 0;
    } else {
      least += weight * (weight > 0 ? low : high);
      greatest += weight * (weight > 0 ? high : low);
    }
  });
  return {bias_[output] + least, bias_[output] + greatest};
}

void IntegerLayer::mark_inputs(const std::vector<bool>& outputs, std::vector<bool>& inputs) const {
  const std::span<const int8_t> weights = weights_.data<int8_t>();
  for (int64_t output = 0; output < std::ssize(outputs); ++output) {
    if (!outputs[output]) continue;
    for_each_weight(output, [&](int64_t index, int64_t, int64_t input) {
      if (weights[index] != 0) inputs[input] = true;
    });
  }
}

Tensor IntegerLayer::weights(const std::vector<int64_t>& outputs, const std::vector<int64_t>& inputs) const {
  if (depthwise_) return pick(weights_, 3, outputs);
  std::vector<int64_t> columns;
  for (int64_t first = 0; first < weights_.shape().back(); first += input_channels_) {
    for (const int64_t input : inputs) columns.push_back(first + input);
  }
  return pick(pick(weights_, 0, outputs), weights_.rank() - 1, columns);
}

Tensor IntegerLayer::bias(const std::vector<int64_t>& outputs) const {
  return pick(Tensor::from_ints(node_->inputs[2].type(), bias_), 0, outputs);
}

}  // namespace firn::passes
