#include "passes/integer/bounded_product.h"

#include <algorithm>

#include "ops/fixed_point.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

/// For each tap of the window, whether some output finds it outside the image.
std::vector<bool> taps_meeting_padding(const ops::Geometry& geometry) {
  const auto outside = [](const ops::WindowAxis& along, int64_t inputs, int64_t outputs, int64_t tap) {
    return along.input_index(0, tap) < 0 || along.input_index(outputs - 1, tap) >= inputs;
  };
  const ops::Window& window = geometry.window;
  std::vector<bool> taps;
  for (int64_t y = 0; y < window.y.size; ++y) {
    for (int64_t x = 0; x < window.x.size; ++x) {
      taps.push_back(outside(window.y, geometry.input_height, geometry.output_height, y) ||
                     outside(window.x, geometry.input_width, geometry.output_width, x));
    }
  }
  return taps;
}

/// Whether rescaling `sum` wraps nowhere. It is monotonic over such sums.
bool rescales_safely(int64_t sum, ops::Multiplier multiplier) {
  return multiplier.exponent < 31 && std::abs(sum) <= (INT32_MAX >> std::max(multiplier.exponent, 0));
}

}  // namespace

std::optional<BoundedProduct> BoundedProduct::of(const Node& node, const ChannelRanges& inputs) {
  using enum ops::Product::Form;
  if (!node.op.traits().weighted || node.inputs[1].type().count() == 0) return std::nullopt;
  std::optional<ops::Product> product = ops::Product::of(node);
  if (!product || !product->is(DType::i8, DType::i8) || product->form == transposed) return std::nullopt;
  const bool plain = product->form == depthwise ? product->group_channels() == 1 : product->groups == 1;
  const bool has_channels = product->form == pointwise || product->input_channels == std::ssize(inputs);
  if (!plain || !has_channels) return std::nullopt;
  return BoundedProduct(std::move(*product), inputs);
}

template <typename Work>
void BoundedProduct::for_each_weight(int64_t output, const Work& work) const {
  const int64_t depth = product_.depth();
  const int64_t run = is_depthwise() ? 1 : input_channels_;
  for (int64_t start = 0; start < depth; start += run) {
    const int64_t index = product_.weight_index(output, start);
    const int64_t tap = start / product_.group_inputs();
    const int64_t input = product_.input_channel(output, start) % input_channels_;
    for (int64_t i = 0; i < run; ++i) work(index + i, tap, input + i);
  }
}

BoundedProduct::BoundedProduct(ops::Product product, const ChannelRanges& inputs)
    : product_(std::move(product)),
      input_channels_(std::ssize(inputs)),
      tap_meets_padding_(taps_meeting_padding(product_)),
      bias_(product_.bias.to_ints()) {
  for (int64_t output = 0; output < std::ssize(bias_); ++output) {
    const ops::Multiplier multiplier = product_.multipliers[output];
    const auto requantized = [&](int64_t sum) {
      const int64_t value = int64_t{ops::rescale(static_cast<int32_t>(sum), multiplier)} + product_.output_zero;
      return static_cast<int32_t>(std::min<int64_t>(std::max<int64_t>(value, product_.low), product_.high));
    };
    const auto [least, greatest] = fold_constant_inputs(output, inputs);
    const bool bounded = rescales_safely(least, multiplier) && rescales_safely(greatest, multiplier);
    outputs_.push_back(bounded ? ChannelRange{requantized(least), requantized(greatest)} : ChannelRange{});
    if (outputs_.back().is_constant()) {
      const std::span<int8_t> weights = product_.weights.mutable_data<int8_t>();
      for_each_weight(output, [&](int64_t index, int64_t, int64_t) { weights[index] = 0; });
      bias_[output] = std::clamp<int64_t>(0, least, greatest);
    }
  }
}

std::pair<int64_t, int64_t> BoundedProduct::fold_constant_inputs(int64_t output, const ChannelRanges& inputs) {
  const std::span<int8_t> weights = product_.weights.mutable_data<int8_t>();
  const int64_t zero_point = product_.input_zero;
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

void BoundedProduct::mark_inputs(const std::vector<bool>& outputs, std::vector<bool>& inputs) const {
  const std::span<const int8_t> weights = product_.weights.data<int8_t>();
  for (int64_t output = 0; output < std::ssize(outputs); ++output) {
    if (!outputs[output]) continue;
    for_each_weight(output, [&](int64_t index, int64_t, int64_t input) {
      if (weights[index] != 0) inputs[input] = true;
    });
  }
}

Tensor BoundedProduct::weights(const std::vector<int64_t>& outputs, const std::vector<int64_t>& inputs) const {
  if (is_depthwise()) return pick(product_.weights, product_.channel_axis(), outputs);
  std::vector<int64_t> columns;
  for (int64_t first = 0; first < product_.weights.shape().back(); first += input_channels_) {
    for (const int64_t input : inputs) columns.push_back(first + input);
  }
  return pick(pick(product_.weights, 0, outputs), product_.weights.rank() - 1, columns);
}

Tensor BoundedProduct::bias(const std::vector<int64_t>& outputs) const {
  return pick(Tensor::from_ints(product_.bias.type(), bias_), 0, outputs);
}

}  // namespace firn::passes
