// The nodes of quantization-aware training. They become a conversion to integers and back.
#include <algorithm>
#include <cmath>

#include "import/tensorflow/operators/rules.h"

namespace firn::tensorflow {
namespace {

/// The integers that a node rounds to, centred on zero, and what they mean.
struct FakeGrid {
  int64_t least = 0;
  int64_t most = 0;
  Element element;

  [[nodiscard]] float real(int64_t stored, int64_t channel = 0) const {
    return static_cast<float>(stored - element.quant.zero_point(channel)) * element.quant.scale(channel);
  }
};

FakeGrid grid_of(const Call& c, const std::vector<float>& lows, const std::vector<float>& highs) {
  const int64_t bits = c.attributes().integer("num_bits", 8);
  if (bits < 2 || bits > 16) throw invalid_node("num_bits must be from 2 to 16");
  const int64_t half = int64_t{1} << (bits - 1);
  const int64_t first = c.attributes().flag("narrow_range") ? 1 : 0;
  FakeGrid grid{first - half, half - 1, {bits <= 8 ? DType::i8 : DType::i16}};
  const auto steps = static_cast<float>(grid.most - grid.least);
  for (size_t channel = 0; channel < lows.size(); ++channel) {
    const float span = highs[channel] - lows[channel];
    const bool all_zero = lows[channel] == 0 && highs[channel] == 0;
    if (!all_zero && (!std::isfinite(span) || span <= 0)) {
      throw error("bad-quantization", "the range from {} to {} is empty", lows[channel], highs[channel])
          .help("train the model until its quantization ranges are set");
    }
    // The range is moved so that zero lies on the grid.
    const float scale = all_zero ? 1 : span / steps;
    const float zero = std::clamp(static_cast<float>(first) - lows[channel] / scale, static_cast<float>(first),
                                  static_cast<float>(first) + steps);
    grid.element.quant.scales.push_back(scale);
    grid.element.quant.zero_points.push_back(all_zero ? 0 : static_cast<int32_t>(std::lround(zero) - half));
  }
  if (lows.size() > 1) grid.element.quant.axis = c.in(0).rank() - 1;
  return grid;
}

/// Rounds as TensorFlow does, ties upward, which is not how a Convert would.
Value weights_on_grid(Builder& b, const Tensor& weights, const FakeGrid& grid, const std::vector<bool>& all_zero) {
  const Quant& quant = grid.element.quant;
  std::vector<int64_t> stored;
  for (const float weight : weights.data<float>()) {
    const auto channel = static_cast<int64_t>(stored.size() % quant.scales.size());
    const float low = grid.real(grid.least, channel);
    const float limited = std::clamp(all_zero[channel] ? 0 : weight, low, grid.real(grid.most, channel));
    const float steps = std::floor((limited - low) * (1 / quant.scale(channel)) + 0.5F);
    stored.push_back(grid.least + std::min(saturate_to_int64(steps), grid.most - grid.least));
  }
  return ops::convert(b, b.constant(Tensor::from_ints(weights.type().with_element(grid.element), stored)), {});
}

/// The IR has no activations with a scale for each channel, so these stay float.
Value rounded_by_channel(Builder& b, Value x, const FakeGrid& grid, const std::vector<bool>& all_zero) {
  std::vector<float> lows;
  std::vector<float> highs;
  for (int64_t channel = 0; channel < x.size(-1); ++channel) {
    lows.push_back(all_zero[channel] ? 0 : grid.real(grid.least, channel));
    highs.push_back(all_zero[channel] ? 0 : grid.real(grid.most, channel));
  }
  const auto vector = [&](const std::vector<float>& values) {
    return b.constant(Tensor::from_floats({x.size(-1)}, values));
  };
  const Value scales = vector(grid.element.quant.scales);
  x = ops::binary(b, ops::Binary::Kind::min, ops::binary(b, ops::Binary::Kind::max, x, vector(lows)), vector(highs));
  return ops::mul(b, ops::unary(b, ops::Unary::Kind::floor, ops::add(b, ops::div(b, x, scales), 0.5)), scales);
}

Value fake_quantized(const Call& c, const std::vector<float>& lows, const std::vector<float>& highs) {
  Value x = c.in(0);
  if (!x.type().is_float() || lows.empty() || lows.size() != highs.size() ||
      (lows.size() > 1 && std::ssize(lows) != x.size(-1))) {
    throw invalid_node("the input must be float, with one range or one for each channel");
  }
  const FakeGrid grid = grid_of(c, lows, highs);
  std::vector<bool> all_zero;
  for (size_t channel = 0; channel < lows.size(); ++channel) all_zero.push_back(lows[channel] == highs[channel]);
  if (x.constant() != nullptr) return weights_on_grid(c.b, *x.constant(), grid, all_zero);
  if (lows.size() > 1) return rounded_by_channel(c.b, x, grid, all_zero);
  if (all_zero.front()) return ops::filled(c.b, x.shape(), 0);
  if (std::pair(grid.least, grid.most) != range_of(grid.element.dtype)) {
    x = ops::clamp(c.b, x, grid.real(grid.least), grid.real(grid.most));
  }
  return ops::fake_quantize(c.b, x, grid.element);
}

Results with_range_attributes(const Call& c) {
  return fake_quantized(c, {c.attributes().real("min", -6)}, {c.attributes().real("max", 6)});
}

Results with_range_inputs(const Call& c) {
  constexpr std::string_view kWhat = "the quantization range";
  return fake_quantized(c, ops::require_constant(c.in(1), kWhat).to_floats(),
                        ops::require_constant(c.in(2), kWhat).to_floats());
}

}  // namespace

RuleTable fake_quant_rules() {
  return {
      {"FakeQuantWithMinMaxArgs", with_range_attributes},
      {"FakeQuantWithMinMaxVars", with_range_inputs},
      {"FakeQuantWithMinMaxVarsPerChannel", with_range_inputs},
  };
}

}  // namespace firn::tensorflow
