#include <algorithm>
#include <numeric>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "ops/strides.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

/// Marks `axes` among `rank` axes.
std::vector<bool> axis_flags(const Axes& axes, int64_t rank) {
  std::vector<bool> flags(rank);
  for (const int64_t axis : axes) {
    if (flags[normalize_axis(axis, rank)]) throw error("bad-axis", "the axes {} name one axis twice", join(axes));
    flags[normalize_axis(axis, rank)] = true;
  }
  return flags;
}

Value slice_axis(Builder& b, Value x, int64_t axis, int64_t start, int64_t size, int64_t step) {
  Slice op{Shape(x.rank(), 0), x.shape(), Shape(x.rank(), 1)};
  op.starts[axis] = size > 0 ? start : 0;
  op.sizes[axis] = size;
  op.steps[axis] = size > 1 ? step : 1;
  return size == x.size(axis) && op.starts[axis] == 0 && op.steps[axis] == 1 ? x : b.add(op, {x});
}

int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    throw error("bad-index", "the index {} does not exist along an axis of size {}", index, size);
  }
  return index < 0 ? index + size : index;
}

/// The positive or negative distance between the indices if it is always the same, else 0.
int64_t even_spacing(const std::vector<int64_t>& indices) {
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  const auto uneven = [step](int64_t first, int64_t second) { return second - first != step; };
  return !indices.empty() && std::ranges::adjacent_find(indices, uneven) == indices.end() ? step : 0;
}

void expect_blocks(Value x, int64_t block) {
  if (x.rank() != 4 || block < 1 || block > limits::kTensorBytes) {
    throw error("bad-shape", "cannot rearrange {} in blocks of {}", to_string(x.type()), block)
        .help("use a tensor of rank 4 and a positive block size");
  }
}

}  // namespace

Value reshape(Builder& b, Value x, Shape shape) {
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    const std::string wanted = to_string(shape);
    *unknown = 1;
    const int64_t rest = element_count(shape);
    if (rest == 0 || x.type().count() % rest != 0) {
      throw error("bad-shape", "cannot reshape {} ({} elements) to {}", to_string(x.shape()), x.type().count(), wanted)
          .help("check the shape of the model's input");
    }
    *unknown = x.type().count() / rest;
  }
  if (x.shape() == shape) return x;
  if (x.made_by<Reshape>() != nullptr) x = x.producer()->inputs[0];
  return x.shape() == shape ? x : b.add(Reshape{std::move(shape)}, {x});
}

Value squeeze(Builder& b, Value x, const Axes& axes) {
  const std::vector<bool> dropped = axis_flags(axes, x.rank());
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis]) {
      shape.push_back(x.size(axis));
    } else if (x.size(axis) != 1) {
      throw error("bad-shape", "cannot squeeze axis {} of {}, whose size is not 1", axis, to_string(x.shape()));
    }
  }
  return reshape(b, x, std::move(shape));
}

Value unsqueeze(Builder& b, Value x, const Axes& axes) {
  Shape shape;
  auto size = x.shape().begin();
  for (const bool added : axis_flags(axes, x.rank() + std::ssize(axes))) shape.push_back(added ? 1 : *size++);
  return reshape(b, x, std::move(shape));
}

Value transpose(Builder& b, Value x, const Axes& permutation) {
  Transpose op;
  for (const int64_t axis : permutation) op.permutation.push_back(normalize_axis(axis, x.rank()));
  const Type result = op.infer({&x.type(), 1});
  if (const auto* inner = x.made_by<Transpose>()) {
    for (int64_t& axis : op.permutation) axis = inner->permutation[axis];
    x = x.producer()->inputs[0];
  }
  Axes moving = op.permutation;
  std::erase_if(moving, [&](int64_t axis) { return x.size(axis) == 1; });
  return std::ranges::is_sorted(moving) ? reshape(b, x, result.shape) : b.add(op, {x});
}

Value move_axis(Builder& b, Value x, int64_t from, int64_t to) {
  from = normalize_axis(from, x.rank());
  to = normalize_axis(to, x.rank());
  Axes permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(b, x, permutation);
}

Value slice(Builder& b, Value x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) throw error("bad-attribute", "a slice has a step of 0");
  const int64_t size = x.size(axis);
  step = std::clamp(step, -size - 1, size + 1);
  const auto clipped = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  };
  const int64_t distance = step > 0 ? clipped(stop) - clipped(start) : clipped(start) - clipped(stop);
  const int64_t count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  return slice_axis(b, x, normalize_axis(axis, x.rank()), clipped(start), count, step);
}

Value take(Builder& b, Value x, int64_t axis, int64_t index) {
  axis = normalize_axis(axis, x.rank());
  return squeeze(b, slice_axis(b, x, axis, checked_index(index, x.size(axis)), 1, 1), {axis});
}

Values split(Builder& b, Value x, int64_t axis, const Shape& sizes) {
  axis = normalize_axis(axis, x.rank());
  const int64_t whole = x.size(axis);
  const bool bounded = std::ranges::all_of(sizes, [&](int64_t size) { return size >= 0 && size <= whole; });
  if (!bounded || std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != whole) {
    throw error("bad-shape", "cannot split an axis of size {} into parts of {}", whole, join(sizes));
  }
  Values parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(slice_axis(b, x, axis, start, size, 1));
    start += size;
  }
  return parts;
}

Value reverse(Builder& b, Value x, int64_t axis) {
  return slice_axis(b, x, normalize_axis(axis, x.rank()), x.size(axis) - 1, x.size(axis), -1);
}

Value concat(Builder& b, const Values& parts, int64_t axis) {
  if (parts.empty()) throw error("bad-node", "concat has no inputs");
  const Concat op{normalize_axis(axis, parts[0].rank())};
  if (parts.size() == 1) return parts[0];
  const Type result = op.infer(types_of(parts));
  Values kept = parts;
  if (result.count() > 0) std::erase_if(kept, [](Value part) { return part.type().count() == 0; });
  return kept.size() == 1 ? kept[0] : b.add(op, kept);
}

Value stack(Builder& b, const Values& parts, int64_t axis) {
  Values slices;
  for (const Value part : parts) slices.push_back(unsqueeze(b, part, {axis}));
  return concat(b, slices, axis);
}

Value pad(Builder& b, Value x, const Pad& amounts) {
  if (std::ssize(amounts.before) != x.rank() || std::ssize(amounts.after) != x.rank()) return b.add(amounts, {x});
  Pad growth = amounts;
  Slice crop{Shape(x.rank()), x.shape(), Shape(x.rank(), 1)};
  bool grows = false;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.size(axis);
    const int64_t front = std::min<int64_t>(amounts.before[axis], 0);
    const int64_t back = std::min<int64_t>(amounts.after[axis], 0);
    if (front < -size || back < -size - front) {
      throw error("bad-shape", "padding of {} and {} removes more than the {} cells of axis {}", amounts.before[axis],
                  amounts.after[axis], size, axis);
    }
    crop.starts[axis] = -front;
    crop.sizes[axis] += front + back;
    growth.before[axis] -= front;
    growth.after[axis] -= back;
    grows |= growth.before[axis] > 0 || growth.after[axis] > 0;
  }
  if (crop.sizes != x.shape()) x = b.add(crop, {x});
  return grows ? b.add(growth, {x}) : x;
}

Value broadcast_to(Builder& b, Value x, const Shape& shape) {
  const Broadcast op{shape};
  if (x.shape() == shape) return x;
  return op.infer({&x.type(), 1}).count() == x.type().count() ? reshape(b, x, shape) : b.add(op, {x});
}

Value tile(Builder& b, Value x, const Shape& repeats) {
  const auto in_range = [](int64_t times) { return times >= 0 && times <= limits::kTensorBytes; };
  if (std::ssize(repeats) != x.rank() || !std::ranges::all_of(repeats, in_range)) {
    throw error("bad-attribute", "cannot tile {} by {}", to_string(x.shape()), join(repeats));
  }
  Shape spread = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (spread[axis] == 1) spread[axis] = repeats[axis];
  }
  const Shape original = x.shape();
  for (int64_t axis = 0; axis < std::ssize(original); ++axis) {
    if (original[axis] == 1 || repeats[axis] == 1) continue;
    Shape shape = x.shape();
    const auto [outer, size, inner] = around_axis(shape, axis);
    shape[axis] = spread[axis] = size * repeats[axis];
    x = reshape(b, broadcast_to(b, reshape(b, x, {outer, 1, size * inner}), {outer, repeats[axis], size * inner}),
                shape);
  }
  return broadcast_to(b, x, spread);
}

Value gather(Builder& b, Value data, Value indices, int64_t axis) {
  const Gather op{normalize_axis(axis, data.rank())};
  if (indices.constant() == nullptr) return b.add(op, {data, indices});
  const Type result = op.infer(types_of(Values{data, indices}));
  std::vector<int64_t> positions = indices.constant()->to_ints();
  for (int64_t& index : positions) index = checked_index(index, data.size(axis));
  if (const int64_t step = even_spacing(positions); step != 0) {
    return reshape(b, slice_axis(b, data, op.axis, positions[0], std::ssize(positions), step), result.shape);
  }
  return b.add(op, {data, int_constant(b, indices.shape(), positions, DType::i32)});
}

Value depth_to_space(Builder& b, Value x, int64_t block) {
  expect_blocks(x, block);
  const Shape in = x.shape();
  if (in[3] % (block * block) != 0) {
    throw error("bad-shape", "cannot spread {} channels over blocks of {}x{}", in[3], block, block);
  }
  const Value rows = transpose(b, reshape(b, x, {in[0] * in[1], in[2], block, in[3] / block}), {0, 2, 1, 3});
  return reshape(b, rows, {in[0], in[1] * block, in[2] * block, in[3] / (block * block)});
}

Value space_to_depth(Builder& b, Value x, int64_t block) {
  expect_blocks(x, block);
  const Shape in = x.shape();
  if (in[1] % block != 0 || in[2] % block != 0) {
    throw error("bad-shape", "cannot cut a {}x{} image into blocks of {}x{}", in[1], in[2], block, block);
  }
  const Value rows = reshape(b, x, {in[0] * in[1] / block, block, in[2] / block, block * in[3]});
  return reshape(b, transpose(b, rows, {0, 2, 1, 3}), {in[0], in[1] / block, in[2] / block, rows.size(3) * block});
}

}  // namespace firn::ops
