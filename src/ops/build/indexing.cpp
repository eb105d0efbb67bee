#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/compose.h"
#include "ops/detail/checks.h"
#include "support/limits.h"

namespace firn::ops {

bool is_found_index(Value indices) {
  while (indices.made_by<Cast>() != nullptr || indices.made_by<Reshape>() != nullptr) {
    indices = indices.producer()->inputs.front();
  }
  return indices.made_by<ArgReduce>() != nullptr;
}

Value from_start(Builder& b, Value indices, int64_t size) {
  if (const Tensor* known = indices.constant()) {
    std::vector<int64_t> values = known->to_ints();
    for (int64_t& index : values) {
      if (index < -size || index >= size) {
        throw error("bad-node", "the index {} is outside an axis of size {}", index, size);
      }
      if (index < 0) index += size;
    }
    return int_constant(b, indices.shape(), values, indices.dtype());
  }
  if (is_found_index(indices)) return indices;
  const Value minus_one_if_negative = binary(b, Binary::Kind::max, binary(b, Binary::Kind::min, indices, 0.0), -1.0);
  return sub(b, indices, mul(b, minus_one_if_negative, static_cast<double>(size)));
}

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
  const Value flat = merge_leading(b, data, data.rank());
  return gather(b, flat, element_positions(b, data.shape(), indices, axis), 0);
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
    const Value outer = mul(b, rows, static_cast<double>(data.size(axis)));
    rows = add(b, outer, take(b, indices, -1, axis));
  }
  return gather(b, merge_leading(b, data, depth), rows, 0);
}

Value repeat_elements(Builder& b, Value x, int64_t axis, int64_t count) {
  if (count < 1) throw error("bad-node", "cannot repeat {} times", count);
  axis = normalize_axis(axis, x.rank());
  const Value column = unsqueeze(b, x, {axis + 1});
  Shape shape = column.shape();
  shape[axis + 1] = count;
  const Value repeated = broadcast_to(b, column, shape);
  shape = x.shape();
  shape[axis] *= count;
  return reshape(b, repeated, shape);
}

Value range(Builder& b, Value start, Value limit, Value step) {
  const bool is_float = start.type().is_float();
  const auto number = [&](Value value, std::string_view what) {
    const Tensor& tensor = require_constant(reshape(b, value, {}), what);
    return is_float ? double{tensor.to_floats()[0]} : static_cast<double>(tensor.to_ints()[0]);
  };
  const double first = number(start, "the range's start");
  const double span = number(limit, "the range's limit") - first;
  const double stride = number(step, "the range's step");
  if (stride == 0) throw error("bad-node", "the range's step is 0");
  // The count is in the element's own type, so that range(0, 0.3, 0.1) has three elements.
  const double count = std::ceil(is_float ? static_cast<float>(span) / static_cast<float>(stride) : span / stride);
  if (!std::isfinite(count)) throw error("bad-node", "the range's step does not lead to its limit");
  const Shape shape = {std::max<int64_t>(saturate_to_int64(count), 0)};
  if (!is_float) {
    const Value steps = mul(b, positions_along(b, shape, 0, start.dtype()), reshape(b, step, {}));
    return add(b, steps, reshape(b, start, {}));
  }
  Tensor result(Type{DType::f32, shape});
  double index = 0;
  for (float& element : result.mutable_data<float>()) element = static_cast<float>(first + stride * index++);
  return b.constant(result);
}

Value strided_slice(Builder& b, Value x, const Subscript& subscript) {
  const Shape& starts = subscript.starts;
  const Shape& stops = subscript.stops;
  const Shape& steps = subscript.steps;
  if (stops.size() != starts.size() || steps.size() != starts.size() || std::ssize(starts) > 2 * limits::kRank) {
    throw error("bad-node", "the slice's starts, ends and steps do not match");
  }
  const auto entries = [count = starts.size()](int64_t mask) {
    return std::popcount(static_cast<uint64_t>(mask) & ((uint64_t{1} << count) - 1));
  };
  const int64_t unnamed_axes = x.rank() - std::ssize(starts) + entries(subscript.ellipsis | subscript.new_axes);
  if (unnamed_axes < 0 || entries(subscript.ellipsis) > 1) {
    throw error("bad-node", "the slice has more indices than axes");
  }

  // Axes stay in place while they are cut; one reshape then adds and drops those of size 1.
  Shape shape;
  int64_t axis = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const auto in = [i](int64_t mask) { return (mask >> i & 1) != 0; };
    if (in(subscript.ellipsis)) {
      for (int64_t skipped = 0; skipped < unnamed_axes; ++skipped) shape.push_back(x.size(axis++));
    } else if (in(subscript.new_axes)) {
      shape.push_back(1);
    } else if (const int64_t size = x.size(axis); in(subscript.single)) {
      if (starts[i] < -size || starts[i] >= size) {
        throw error("bad-node", "the index {} is outside an axis of size {}", starts[i], size);
      }
      const int64_t index = normalize_axis(starts[i], size);
      x = slice(b, x, axis++, index, index + 1);
    } else {
      const int64_t start = in(subscript.open_starts) ? (steps[i] > 0 ? 0 : -1) : starts[i];
      const int64_t stop = in(subscript.open_stops) ? (steps[i] > 0 ? size : -size - 1) : stops[i];
      x = slice(b, x, axis, start, stop, steps[i]);
      shape.push_back(x.size(axis++));
    }
  }
  shape.insert(shape.end(), x.shape().begin() + axis, x.shape().end());
  return reshape(b, x, shape);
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

}  // namespace firn::ops
