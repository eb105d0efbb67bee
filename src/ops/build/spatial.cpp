#include "ops/spatial.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/detail/checks.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

/// The window over the last two spatial axes of `x`; a sequence is an image of one row.
Window plane_window(Value x, const WindowAxes& window) {
  if (window.empty() || window.size() > 3 || x.rank() != std::ssize(window) + 2) {
    throw error("bad-shape", "a window over {} axes does not fit the shape {}", window.size(), to_string(x.shape()));
  }
  return {window.size() > 1 ? window[window.size() - 2] : WindowAxis{}, window.back()};
}

Value one_row_if_sequence(Builder& b, Value x) { return x.rank() == 3 ? unsqueeze(b, x, {1}) : x; }

Value with_rank_of(Builder& b, Value image, Value x) { return x.rank() == 3 ? squeeze(b, image, {1}) : image; }

Value padded_in_depth(Builder& b, Value x, int64_t before, int64_t after) {
  return pad(b, x, {{0, before, 0, 0, 0}, {0, after, 0, 0, 0}});
}

/// For each tap in depth, the planes are enlarged, spread out by the stride, and added at the tap's place.
Value transpose_conv_3d(Builder& b, Value x, Value filter, Value bias, const WindowAxis& depth, const Window& window,
                        int64_t groups) {
  expect_not_empty(TransposeConv::kName, "a filter", filter.type());
  if (std::min(depth.stride, depth.dilation) < 1) throw error("bad-attribute", "strides and dilation must be positive");
  const int64_t taps = filter.size(1);
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const Value planes = transpose_conv(b, merge_leading(b, x, 2), take(b, filter, 1, tap), {}, window, groups);
    const Value spread = padded_in_depth(b, unsqueeze(b, planes, {1}), 0, depth.stride - 1);
    const Value volumes = reshape(b, spread, {x.size(0), -1, planes.size(1), planes.size(2), planes.size(3)});
    const Value part = padded_in_depth(b, volumes, tap * depth.dilation, (taps - 1 - tap) * depth.dilation);
    sum = sum ? add(b, sum, part) : part;
  }
  sum = padded_in_depth(b, sum, -depth.pad_before, 1 - depth.stride - depth.pad_after);
  return bias ? add(b, sum, bias) : sum;
}

}  // namespace

Value conv_nd(Builder& b, Value x, Value filter, Value bias, const WindowAxes& window, int64_t groups) {
  const Window plane = plane_window(x, window);
  expect_rank(Conv::kName, "a filter", filter.type(), x.rank());
  if (x.rank() == 5) return conv_3d(b, x, filter, bias, window[0], plane, groups);
  return with_rank_of(b, conv(b, one_row_if_sequence(b, x), one_row_if_sequence(b, filter), bias, plane, groups), x);
}

Value transpose_conv_nd(Builder& b, Value x, Value filter, Value bias, const WindowAxes& window, int64_t groups) {
  const Window plane = plane_window(x, window);
  expect_rank(TransposeConv::kName, "a filter", filter.type(), x.rank());
  if (x.rank() == 5) return transpose_conv_3d(b, x, filter, bias, window[0], plane, groups);
  const Value image = one_row_if_sequence(b, x);
  return with_rank_of(b, transpose_conv(b, image, one_row_if_sequence(b, filter), bias, plane, groups), x);
}

Value pool_nd(Builder& b, Pool::Kind kind, Value x, const WindowAxes& window) {
  const Window plane = plane_window(x, window);
  if (x.rank() == 5) return pool_3d(b, kind, x, window[0], plane);
  return with_rank_of(b, b.add(Pool{kind, plane}, {one_row_if_sequence(b, x)}), x);
}

Value adaptive_pool(Builder& b, Reduce::Kind kind, Value x, int64_t axis, int64_t cells) {
  if (cells < 1 || cells > limits::kNodes) throw error("bad-attribute", "cannot pool into {} cells", cells);
  axis = normalize_axis(axis, x.rank());
  const int64_t size = x.size(axis);
  if (size % cells == 0) {
    Shape shape = x.shape();
    shape[axis] = size / cells;
    shape.insert(shape.begin() + axis, cells);
    return size == cells ? x : reduce(b, kind, reshape(b, x, shape), {axis + 1}, false);
  }
  Values parts;
  for (int64_t i = 0; i < cells; ++i) {
    const Value covered = slice(b, x, axis, i * size / cells, ((i + 1) * size + cells - 1) / cells);
    parts.push_back(reduce(b, kind, covered, {axis}, true));
  }
  return concat(b, parts, axis);
}

}  // namespace firn::ops
