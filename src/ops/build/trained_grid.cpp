#include "ops/trained_grid.h"

#include <algorithm>
#include <cmath>

#include "ops/trained_rounding.h"

namespace firn::ops {
namespace {

/// The integers that a range is rounded to, centred on zero, and what they mean.
struct FakeGrid {
  int64_t bits = 8;
  int64_t least = 0;
  int64_t most = 0;
  Element element;

  [[nodiscard]] float real(int64_t stored, int64_t channel = 0) const {
    return static_cast<float>(stored - element.quant.zero_point(channel)) * element.quant.scale(channel);
  }
};

FakeGrid grid_of_ranges(const TrainedRanges& ranges, int64_t rank) {
  const auto& [lows, highs, bits, narrow] = ranges;
  if (bits < 2 || bits > 16) throw error("bad-node", "num_bits must be from 2 to 16");
  const int64_t half = int64_t{1} << (bits - 1);
  const int64_t first = narrow ? 1 : 0;
  FakeGrid grid{bits, first - half, half - 1, {bits <= 8 ? DType::i8 : DType::i16}};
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
  if (lows.size() > 1) grid.element.quant.axis = rank - 1;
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
  return trained_weights(b, weights.shape(), stored, quant, grid.bits);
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
  x = binary(b, Binary::Kind::min, binary(b, Binary::Kind::max, x, vector(lows)), vector(highs));
  return mul(b, unary(b, Unary::Kind::floor, add(b, div(b, x, scales), 0.5)), scales);
}

}  // namespace

Value trained_weights(Builder& b, Shape shape, const std::vector<int64_t>& integers, Quant grid, int64_t bits) {
  const DType dtype = bits <= 8 ? DType::i8 : DType::i16;
  const int64_t run = grid.per_axis() ? strides_of(shape)[grid.axis] : 1;
  // Narrow weights fit without their zero points. Wider unsigned ones move down by half the range.
  const int64_t most = range_of(dtype).second;
  const bool is_unsigned = std::ranges::any_of(integers, [&](int64_t integer) { return integer > most; });
  const auto is_near = [](int32_t zero) { return std::abs(zero) <= 16; };
  const bool centres = bits <= 4 && std::ranges::all_of(grid.zero_points, is_near);
  const auto shift = [&](int32_t zero) { return centres ? zero : is_unsigned ? static_cast<int32_t>(most + 1) : 0; };
  std::vector<int64_t> stored;
  for (const int64_t integer : integers) {
    stored.push_back(integer - shift(grid.zero_points[stored.size() / run % grid.zero_points.size()]));
  }
  for (int32_t& zero : grid.zero_points) zero -= shift(zero);
  if (centres && std::ranges::all_of(stored, [](int64_t integer) { return integer >= -8 && integer <= 7; }))
    grid.bits = 4;
  return convert(b, b.constant(Tensor::from_ints({dtype, std::move(shape), std::move(grid)}, stored)), {});
}

Value round_to_ranges(Builder& b, Value x, const TrainedRanges& ranges) {
  const std::vector<float>& lows = ranges.lows;
  const std::vector<float>& highs = ranges.highs;
  if (!x.type().is_float() || lows.empty() || lows.size() != highs.size() ||
      (lows.size() > 1 && std::ssize(lows) != x.size(-1))) {
    throw error("bad-node", "the input must be float, with one range or one for each channel");
  }
  const FakeGrid grid = grid_of_ranges(ranges, x.rank());
  std::vector<bool> all_zero;
  for (size_t channel = 0; channel < lows.size(); ++channel) all_zero.push_back(lows[channel] == highs[channel]);
  if (x.constant() != nullptr) return weights_on_grid(b, *x.constant(), grid, all_zero);
  if (lows.size() > 1) return rounded_by_channel(b, x, grid, all_zero);
  if (all_zero.front()) return filled(b, x.shape(), 0);
  x = keep_rounding(b, x, grid.element.quant.scale(), grid.most - grid.least + 1,
                    [&](Value steps) { return unary(b, Unary::Kind::floor, add(b, steps, 0.5)); });
  if (std::pair(grid.least, grid.most) != range_of(grid.element.dtype)) {
    x = clamp(b, x, grid.real(grid.least), grid.real(grid.most));
  }
  return fake_quantize(b, x, grid.element);
}

}  // namespace firn::ops
