#include "ops/compose.h"
#include "ops/detail/checks.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

Value padded_for_window(Builder& b, Value x, int64_t axis, const WindowAxis& window) {
  Pad zeros{Shape(x.rank()), Shape(x.rank())};
  zeros.before[axis] = window.pad_before;
  zeros.after[axis] = window.pad_after;
  return pad(b, x, zeros);
}

/// For each tap of the window along `axis`, the cell that it meets in each position.
Values taps_along(Builder& b, Value x, int64_t axis, const WindowAxis& window) {
  const int64_t span = (window.output_size(x.size(axis)) - 1) * window.stride + 1;
  if (window.size > limits::kNodes) throw error("limit", "a window of {} cells is too long", window.size);
  const Value padded = padded_for_window(b, x, axis, window);
  Values taps;
  for (int64_t tap = 0; tap < window.size; ++tap) {
    taps.push_back(slice(b, padded, axis, tap * window.dilation, tap * window.dilation + span, window.stride));
  }
  return taps;
}

/// The inverse of merge_leading() for the planes of `batch` volumes.
Value as_volumes(Builder& b, Value planes, int64_t batch, int64_t depth) {
  return reshape(b, planes, {batch, depth, planes.size(1), planes.size(2), planes.size(3)});
}

}  // namespace

Value image_patches(Builder& b, Value x, const Window& window) {
  expect_rank("image_patches", "input", x.type(), 4);
  const Value rows = concat(b, taps_along(b, x, 2, window.x), 3);
  return concat(b, taps_along(b, rows, 1, window.y), 3);
}

/// A sum of 2-D convolutions, one for each tap in depth, with depth as part of the batch.
Value conv_3d(Builder& b, Value x, Value filter, Value bias, const WindowAxis& depth, const Window& window,
              int64_t groups) {
  expect_rank("conv_3d", "input", x.type(), 5);
  expect_rank("conv_3d", "a filter", filter.type(), 5);
  const Values taps = taps_along(b, x, 1, depth);
  Value sum;
  for (int64_t tap = 0; tap < depth.size; ++tap) {
    const Value planes = merge_leading(b, taps[tap], 2);
    const Value part = conv(b, planes, take(b, filter, 1, tap), tap == 0 ? bias : Value(), window, groups);
    sum = sum ? add(b, sum, part) : part;
  }
  return as_volumes(b, sum, x.size(0), taps.front().size(1));
}

/// Pools each plane, and then across the planes.
Value pool_3d(Builder& b, Pool::Kind kind, Value x, const WindowAxis& depth, const Window& window) {
  expect_rank("pool_3d", "input", x.type(), 5);
  const Value planes = b.add(Pool{kind, window}, {merge_leading(b, x, 2)});
  const Value columns = reshape(b, planes, {x.size(0), x.size(1), planes.size(1) * planes.size(2), x.size(4)});
  const Value pooled = b.add(Pool{kind, {depth, {}}}, {columns});
  return reshape(b, pooled, {x.size(0), pooled.size(1), planes.size(1), planes.size(2), x.size(4)});
}

}  // namespace firn::ops
