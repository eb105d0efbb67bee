#include "import/keras/layers/shared.h"

#include <algorithm>
#include <limits>

namespace firn::keras {

Value where_unmasked(Builder& b, Value mask, Value x, double fill) {
  if (!mask) return x;
  while (mask.rank() < x.rank()) mask = ops::unsqueeze(b, mask, {-1});
  return ops::select(b, mask, x, ops::scalar_like(b, x, fill));
}

Value both_masks(Builder& b, Value first, Value second) {
  if (!first || !second || first == second) return first ? first : second;
  return ops::binary(b, BinaryKind::logical_and, first, second);
}

Value l2_normalized(Builder& b, Value x, const Axes& axes, double least_square) {
  constexpr double kOperatorsLeastSquare = 1e-12;
  if (least_square == kOperatorsLeastSquare && sorted_axes(axes, x.rank()) == Axes{x.rank() - 1}) {
    return b.add(ops::L2Normalize{}, {x});
  }
  const Value squares = ops::reduce(b, ReduceKind::sum, ops::mul(b, x, x), axes, true);
  return ops::mul(b, x, ops::unary(b, UnaryKind::rsqrt, ops::binary(b, BinaryKind::max, squares, least_square)));
}

Axes sorted_axes(const Axes& axes, int64_t rank) {
  Axes sorted;
  for (const int64_t axis : axes) sorted.push_back(normalize_axis(axis, rank));
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) throw error("bad-model", "an axis is named twice");
  return sorted;
}

bool is_channels_first(Call& call) {
  const std::string format = call.option("data_format").text_or("channels_last");
  if (format != "channels_first" && format != "channels_last") {
    throw call.unsupported(fmt::format("data_format=\"{}\"", format));
  }
  return format == "channels_first";
}

bool pads_to_same_size(Call& call) {
  const std::string padding = call.option("padding").text_or("valid");
  if (padding != "same" && padding != "valid") throw call.unsupported(fmt::format("padding=\"{}\"", padding));
  return padding == "same";
}

ops::WindowAxis window_axis(int64_t size, int64_t stride, int64_t dilation) {
  if (std::min({size, stride, dilation}) < 1) {
    throw error("bad-model", "a window's size, strides and dilation must be positive");
  }
  return {size, stride, dilation};
}

ops::WindowAxes window_axes(Call& call, const Shape& input, const Shape& size, const Shape& usual_strides) {
  const auto each = [&](std::string_view name, const Shape& fallback) {
    return call.option(name).is_null() ? fallback : call.option(name).integers(size.size());
  };
  const Shape strides = each("strides", usual_strides);
  const Shape dilations = each("dilation_rate", Shape(size.size(), 1));
  ops::WindowAxes window;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    window.push_back(window_axis(size[axis], strides[axis], dilations[axis]));
    if (pads_to_same_size(call)) window.back() = window.back().padded_same(input[axis + 1]);
  }
  return window;
}

int64_t group_count(Call& call, int64_t channels) {
  const int64_t groups = call.option("groups").integer_or(1);
  if (groups < 1 || channels % groups != 0) call.option("groups").expected("a divisor of the input's channels");
  return groups;
}

int64_t spatial_rank(const Call& call) {
  const std::string& name = call.layer.class_name;
  return name.at(name.find_first_of("123")) - '0';
}

}  // namespace firn::keras
