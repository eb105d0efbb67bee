// Larger operators that several source formats have, composed from those of ops/build.h. Indices that are computed at
// run time count from the start of their axis.
#pragma once

#include "ops/build.h"

namespace firn::ops {

/// The remainder with the sign of `x`, as C's % and fmod give it.
Value truncated_mod(Builder& b, Value x, Value y);
/// Pads with `filler`, one number that may be computed, or be an integer that no float holds.
Value pad_with(Builder& b, Value x, Pad amounts, Value filler);

// Indexing.

/// Whether these indices come from an ArgReduce, which gives no negative ones.
bool is_found_index(Value indices);
/// Indices into an axis of this size of which the negative ones count from the end, as the IR's do not.
Value from_start(Builder& b, Value indices, int64_t size);
/// 0, 1, ... along `axis` of `shape`, and of size 1 along the axes after it.
Value positions_along(Builder& b, const Shape& shape, int64_t axis, DType dtype);
/// Bool, with a new axis of size `depth` along which it is true at the index.
Value one_hot(Builder& b, Value indices, int64_t depth, int64_t axis);
/// `x` with its first `count` axes as one.
Value merge_leading(Builder& b, Value x, int64_t count);
/// The position in the flattened data of each element that take_along_axis() takes.
Value element_positions(Builder& b, const Shape& data, Value indices, int64_t axis);
/// data[i, ..., indices[i, ..., j, ..., k], ..., k].
Value take_along_axis(Builder& b, Value data, Value indices, int64_t axis);
/// A gather in which the axes before `axis` are batch axes of both operands.
Value batched_gather(Builder& b, Value data, Value indices, int64_t axis);
/// The last axis of `indices` holds an index for each of the data's first axes.
Value gather_nd(Builder& b, Value data, Value indices);
/// np.repeat with one count.
Value repeat_elements(Builder& b, Value x, int64_t axis, int64_t count);
/// The constant start, start + step, ... up to before `limit`, from three constant numbers of one type.
Value range(Builder& b, Value start, Value limit, Value step);

/// TensorFlow's general subscript. Bit i of a mask is about entry i.
struct Subscript {
  Shape starts;
  Shape stops;
  Shape steps;
  int64_t open_starts = 0;
  int64_t open_stops = 0;
  int64_t ellipsis = 0;
  int64_t new_axes = 0;
  int64_t single = 0;  // takes the index `start`, and drops the axis
};
Value strided_slice(Builder& b, Value x, const Subscript& subscript);

Value roll(Builder& b, Value x, int64_t axis, int64_t shift);
/// Square matrices with the last axis of `x` on their diagonals.
Value diagonal_matrix(Builder& b, Value x);

inline constexpr int64_t kMostTopElements = 256;

struct TopElements {
  Value values;
  Value indices;  // int32
};

/// The greatest or least `k`, in order, and of equal ones the first. See TopK for the types.
TopElements top_k(Builder& b, Value x, int64_t k, int64_t axis, bool greatest = true);

// Windows. A volume is [N, D, H, W, C].

/// For each position of the window over [N, H, W, C], the cells that it covers, as [N, H', W', KH * KW * C].
Value image_patches(Builder& b, Value x, const Window& window);
/// The filter is [O, KD, KH, KW, C / groups].
Value conv_3d(Builder& b, Value x, Value filter, Value bias, const WindowAxis& depth, const Window& window,
              int64_t groups = 1);
Value pool_3d(Builder& b, Pool::Kind kind, Value x, const WindowAxis& depth, const Window& window);

}  // namespace firn::ops
