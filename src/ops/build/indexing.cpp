#include <cmath>
#include <limits>
#include <numeric>

#include "ops/compose.h"
#include "ops/detail/checks.h"

namespace firn::ops {

Value positions_along(Builder& b, const Shape& shape, int64_t axis, DType dtype) {
  Shape column(shape.size() - axis, 1);
  column.front() = shape[axis];
  std::vector<int64_t> values(element_count(column));
  std::iota(values.begin(), values.end(), 0);
  return int_constant(b, column, values, dtype);
}

Value one_hot(Builder& b, Value indices, int64_t depth, int64_t axis) {
  axis = normalize_axis(axis, indices.rank() + 1);
  const Value column = unsqueeze(b, indices, {axis});
  Shape shape = column.shape();
  shape[axis] = depth;
  return binary(b, Binary::Kind::equal, column, positions_along(b, shape, axis, indices.dtype()));
}

Value merge_leading(Builder& b, Value x, int64_t count) {
  Shape shape(x.shape().begin() + count, x.shape().end());
  shape.insert(shape.begin(), element_count({x.shape().begin(), x.shape().begin() + count}));
  return reshape(b, x, shape);
}

Value element_positions(Builder& b, const Shape& data, Value indices, int64_t axis) {
  const auto misfit = [&] {
    return error("bad-shape", "indices of shape {} do not fit data of shape {}", to_string(indices.shape()),
                 to_string(data));
  };
  if (indices.rank() != std::ssize(data)) throw misfit();
  axis = normalize_axis(axis, indices.rank());
  const Shape strides = strides_of(data);
  Value offsets = scalar_like(b, indices, 0);
  for (int64_t other = 0; other < indices.rank(); ++other) {
    if (other == axis) continue;
    if (indices.size(other) > data[other]) throw misfit();
    const Value positions = positions_along(b, indices.shape(), other, indices.dtype());
    offsets = add(b, offsets, mul(b, positions, static_cast<double>(strides[other])));
  }
  return add(b, mul(b, indices, static_cast<double>(strides[axis])), offsets);
}

Value take_along_axis(Builder& b, Value data, Value indices, int64_t axis) {
  return gather(b, merge_leading(b, data, data.rank()), element_positions(b, data.shape(), indices, axis), 0);
}

Value batched_gather(Builder& b, Value data, Value indices, int64_t axis) {
  axis = normalize_axis(axis, data.rank());
  if (axis > indices.rank() ||
      !std::equal(data.shape().begin(), data.shape().begin() + axis, indices.shape().begin())) {
    throw error("bad-shape", "indices of shape {} lack the batch axes of data of shape {}", to_string(indices.shape()),
                to_string(data.shape()));
  }
  // Once the batches are one list of rows, a negative index would reach into the batch before.
  if (indices.constant() != nullptr) {
    for (const int64_t index : indices.constant()->to_ints()) {
      if (index < 0 || index >= data.size(axis))
        throw error("bad-index", "the index {} is outside an axis of size {}", index, data.size(axis));
    }
  }
  int64_t stride = data.size(axis);
  for (int64_t batch = axis; batch-- > 0; stride *= data.size(batch)) {
    if (data.size(batch) == 1) continue;
    const Value rows = positions_along(b, indices.shape(), batch, indices.dtype());
    indices = add(b, indices, mul(b, rows, static_cast<double>(stride)));
  }
  return gather(b, merge_leading(b, data, axis + 1), indices, 0);
}

Value gather_nd(Builder& b, Value data, Value indices) {
  const int64_t depth = indices.size(-1);
  if (depth < 1 || depth > data.rank()) {
    throw error("bad-shape", "indices of length {} do not fit data of rank {}", depth, data.rank());
  }
  Value rows = take(b, indices, -1, 0);
  for (int64_t axis = 1; axis < depth; ++axis) {
    rows = add(b, mul(b, rows, static_cast<double>(data.size(axis))), take(b, indices, -1, axis));
  }
  return gather(b, merge_leading(b, data, depth), rows, 0);
}

Value roll(Builder& b, Value x, int64_t axis, int64_t shift) {
  const int64_t size = x.size(axis);
  if (size == 0) return x;
  const int64_t cut = (size - shift % size) % size;
  return concat(b, {slice(b, x, axis, cut, size), slice(b, x, axis, 0, cut)}, axis);
}

Value diagonal_matrix(Builder& b, Value x) {
  const int64_t size = x.size(-1);
  const Value on_diagonal = one_hot(b, positions_along(b, {size}, 0, DType::i32), size, -1);
  return select(b, on_diagonal, unsqueeze(b, x, {-1}), scalar_like(b, x, 0));
}

/// Finds the greatest element k times, and strikes it out each time.
TopElements top_k(Builder& b, Value x, int64_t k, int64_t axis, bool greatest) {
  axis = normalize_axis(axis, x.rank());
  if (k < 1 || k > x.size(axis)) throw error("bad-node", "k is {}, but the axis has {} elements", k, x.size(axis));
  if (k == 1) {
    return {reduce(b, greatest ? Reduce::Kind::max : Reduce::Kind::min, x, {axis}, true),
            arg_reduce(b, greatest, x, axis, true)};
  }
  if (k > kMostTopElements || !x.type().is_float()) {
    throw error("unsupported", "firn does not support the top k of integers, or with k over {}", kMostTopElements)
        .help("cut it off with --outputs and sort in the firmware");
  }
  Value left = greatest ? x : unary(b, Unary::Kind::neg, x);
  // Minus infinity is kept for what is struck out.
  left = binary(b, Binary::Kind::max, left, std::numeric_limits<float>::lowest());
  const Value positions = positions_along(b, x.shape(), axis, DType::i32);
  Values found;
  for (int64_t i = 0; i < k; ++i) {
    found.push_back(arg_reduce(b, true, left, axis, true));
    left = select(b, binary(b, Binary::Kind::equal, found.back(), positions), scalar_like(b, left, -INFINITY), left);
  }
  const Value indices = concat(b, found, axis);
  return {take_along_axis(b, x, indices, axis), indices};
}

}  // namespace firn::ops
