#include <algorithm>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "ops/strides.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

/// A constant [channels] bias: zero if there is none, or if it is only known at run time.
Value fused_bias(Builder& b, Value bias, int64_t channels) {
  if (!bias || bias.constant() == nullptr) return filled(b, {channels}, 0);
  return bias.type().count() == 1 ? broadcast_to(b, reshape(b, bias, {1}), {channels}) : reshape(b, bias, {-1});
}

Value add_runtime_bias(Builder& b, Value result, Value bias) {
  return bias && bias.constant() == nullptr ? add(b, result, bias) : result;
}

Window sized_by_filter(std::string_view op, Window window, Value x, Value filter) {
  require_constant(filter, "the filter");
  expect_rank(op, "input", x.type(), 4);
  expect_rank(op, "a filter", filter.type(), 4);
  window.y.size = filter.size(1);
  window.x.size = filter.size(2);
  return window;
}

/// Puts step - 1 zeros between neighbours along an axis, and `lead` zeros in front.
Value spread_out(Builder& b, Value x, int64_t axis, int64_t step, int64_t lead = 0) {
  Shape shape = x.shape();
  const auto [outer, size, inner] = around_axis(shape, axis);
  const Value cells = pad(b, reshape(b, x, {outer * size, 1, inner}), {{0, 0, 0}, {0, step - 1, 0}});
  shape[axis] = size * step;
  Pad ends{Shape(shape.size()), Shape(shape.size())};
  ends.before[axis] = lead;
  ends.after[axis] = 1 - step;
  return pad(b, reshape(b, cells, shape), ends);
}

/// `changed` holds the values of the constant `filter` and zeros, so it lies on the same grid.
Value on_grid_of(Builder& b, Value changed, Value filter) {
  if (changed == filter || filter.quant().axis != 0) return changed;
  return b.constant(changed.constant()->viewed_as(filter.type().with_shape(changed.shape())));
}

void check_transposed_axis(const WindowAxis& axis) {
  constexpr int64_t kMost = limits::kTensorBytes;
  if (std::min(axis.stride, axis.dilation) < 1 || std::min(axis.pad_before, axis.pad_after) < -kMost ||
      std::max({axis.stride, axis.dilation, axis.pad_before, axis.pad_after}) > kMost) {
    throw error("bad-attribute", "a transposed convolution cannot have stride {}, dilation {} and padding {}, {}",
                axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  }
}

/// A transposed convolution is a plain one of the mirrored filter over the spread-out input.
Value grouped_transpose_conv(Builder& b, Value x, Value filter, Value bias, const Window& window, int64_t groups) {
  const auto plain = [](const WindowAxis& axis) {
    return WindowAxis{axis.size, 1, axis.dilation, axis.extent() - 1 - axis.pad_before,
                      axis.extent() - 1 - axis.pad_after};
  };
  const Value spread = spread_out(b, spread_out(b, x, 1, window.y.stride), 2, window.x.stride);
  return conv(b, spread, reverse(b, reverse(b, filter, 1), 2), bias, {plain(window.y), plain(window.x)}, groups);
}

/// Whether `x` is a float constant that holds one matrix, perhaps with leading axes of size 1.
bool is_constant_matrix(Value x) {
  return x.constant() != nullptr && x.type().is_float() && x.type().count() > 0 &&
         x.type().count() == x.size(-1) * x.size(-2);
}

Value multiply_matrices(Builder& b, Value x, Value y) {
  const Type result = MatMul{}.infer(types_of(Values{x, y}));
  if (is_constant_matrix(y)) {
    const Value weights = transpose(b, reshape(b, y, {y.size(-2), y.size(-1)}), {1, 0});
    return reshape(b, dense(b, x, weights, {}), result.shape);
  }
  if (is_constant_matrix(x)) {
    const Value columns = dense(b, move_axis(b, y, -1, -2), reshape(b, x, {x.size(-2), x.size(-1)}), {});
    return reshape(b, move_axis(b, columns, -1, -2), result.shape);
  }
  return b.add(MatMul{}, {x, y});
}

}  // namespace

Value conv(Builder& b, Value x, Value filter, Value bias, Window window, int64_t groups) {
  window = sized_by_filter(Conv::kName, window, x, filter);
  Pad crop{Shape(4), Shape(4)};
  for (auto [axis, geometry] : {std::pair{1, &window.y}, std::pair{2, &window.x}}) {
    if (geometry->pad_before < 0) std::swap(crop.before[axis], geometry->pad_before);
    if (geometry->pad_after < 0) std::swap(crop.after[axis], geometry->pad_after);
  }
  x = pad(b, x, crop);
  const Value offsets = fused_bias(b, bias, filter.size(0));
  const bool depthwise = groups > 1 && groups == x.size(3) && filter.size(3) == 1;
  const Value result = depthwise ? b.add(DepthwiseConv{window}, {x, transpose(b, filter, {3, 1, 2, 0}), offsets})
                                 : b.add(Conv{window, groups}, {x, filter, offsets});
  return add_runtime_bias(b, result, bias);
}

Value transpose_conv(Builder& b, Value x, Value filter, Value bias, Window window, int64_t groups) {
  window = sized_by_filter(TransposeConv::kName, window, x, filter);
  expect_not_empty(TransposeConv::kName, "a filter", filter.type());
  check_transposed_axis(window.y);
  check_transposed_axis(window.x);
  if (groups != 1) return grouped_transpose_conv(b, x, filter, bias, window, groups);
  // Dilation and negative leading padding become zeros in the filter.
  Value taps = filter;
  for (auto [axis, geometry] : {std::pair{1, &window.y}, std::pair{2, &window.x}}) {
    const int64_t lead = std::max<int64_t>(-geometry->pad_before, 0);
    if (geometry->dilation > 1 || lead > 0) taps = spread_out(b, taps, axis, geometry->dilation, lead);
    *geometry = {taps.size(axis), geometry->stride, 1, geometry->pad_before + lead, geometry->pad_after};
  }
  const Values inputs{x, on_grid_of(b, taps, filter), fused_bias(b, bias, filter.size(0))};
  return add_runtime_bias(b, b.add(TransposeConv{window}, inputs), bias);
}

Value dense(Builder& b, Value x, Value weights, Value bias) {
  expect_min_rank(Dense::kName, "input", x.type(), 1);
  expect_rank(Dense::kName, "weights", weights.type(), 2);
  if (is_constant_matrix(weights)) {
    return add_runtime_bias(b, b.add(Dense{}, {x, weights, fused_bias(b, bias, weights.size(0))}), bias);
  }
  Shape shape = x.shape();
  shape.pop_back();
  const Value rows = reshape(b, x, {element_count(shape), x.size(-1)});
  shape.push_back(weights.size(0));
  const Value result = reshape(b, b.add(MatMul{.transpose_b = true}, {rows, weights}), shape);
  return bias ? add(b, result, bias) : result;
}

Value matmul(Builder& b, Value x, Value y) {
  expect_min_rank(MatMul::kName, "operands", x.type(), 1);
  expect_min_rank(MatMul::kName, "operands", y.type(), 1);
  Axes added;
  if (x.rank() == 1) added.push_back(-2);
  if (y.rank() == 1) added.push_back(-1);
  const Value left = x.rank() == 1 ? unsqueeze(b, x, {0}) : x;
  const Value right = y.rank() == 1 ? unsqueeze(b, y, {1}) : y;
  return squeeze(b, multiply_matrices(b, left, right), added);
}

}  // namespace firn::ops
