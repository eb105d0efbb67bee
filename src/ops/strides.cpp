#include "ops/strides.h"

#include <algorithm>
#include <cstring>

namespace firn::ops {
namespace {

template <int64_t kBytes>
void copy_rows(const LoopNest& nest, const char* source, char* target) {
  const int64_t count = nest.sizes.back();
  const int64_t read_step = nest.strides[0].back() * kBytes;
  const int64_t write_step = nest.strides[1].back() * kBytes;
  for_each_row(nest, [=](std::span<const int64_t> offsets) {
    const char* from = source + offsets[0] * kBytes;
    char* to = target + offsets[1] * kBytes;
    if (read_step == kBytes && write_step == kBytes) {
      std::memcpy(to, from, count * kBytes);
    } else {
      for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * write_step, from + i * read_step, kBytes);
    }
  });
}

}  // namespace

LoopNest merge_axes(const Shape& shape, const std::vector<Shape>& strides) {
  LoopNest nest{{}, std::vector<Shape>(strides.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    bool continues = !nest.sizes.empty();
    for (size_t t = 0; continues && t < strides.size(); ++t) {
      continues = nest.strides[t].back() == strides[t][axis] * shape[axis];
    }
    if (continues) {
      nest.sizes.back() *= shape[axis];
      for (size_t t = 0; t < strides.size(); ++t) nest.strides[t].back() = strides[t][axis];
    } else {
      nest.sizes.push_back(shape[axis]);
      for (size_t t = 0; t < strides.size(); ++t) nest.strides[t].push_back(strides[t][axis]);
    }
  }
  if (nest.sizes.empty()) return {{1}, std::vector<Shape>(strides.size(), Shape{1})};
  return nest;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides = strides_of(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

void for_each_row(const LoopNest& nest, const std::function<void(std::span<const int64_t>)>& row) {
  const int64_t count = element_count(nest.sizes);
  if (count == 0) return;
  Shape index(nest.sizes.size());
  Shape offsets(nest.strides.size());
  for (int64_t rows = count / nest.sizes.back(); rows > 0; --rows) {
    row(offsets);
    for (size_t loop = index.size() - 1; loop-- > 0;) {
      const bool wraps = ++index[loop] == nest.sizes[loop];
      const int64_t turns = wraps ? 1 - nest.sizes[loop] : 1;
      for (size_t t = 0; t < offsets.size(); ++t) offsets[t] += turns * nest.strides[t][loop];
      if (!wraps) break;
      index[loop] = 0;
    }
  }
}

void copy_block(const Shape& shape, const Tensor& source, const StridedView& from, Tensor& target,
                const StridedView& to) {
  if (element_count(shape) == 0) return;
  const LoopNest nest = merge_axes(shape, {from.strides, to.strides});
  const int64_t bytes = size_of(source.dtype());
  const auto copy = bytes == 1 ? copy_rows<1> : bytes == 2 ? copy_rows<2> : bytes == 4 ? copy_rows<4> : copy_rows<8>;
  copy(nest, source.bytes().data() + from.offset * bytes, target.mutable_bytes().data() + to.offset * bytes);
}

Tensor expanded(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  Tensor result(Type{tensor.dtype(), shape, tensor.type().element().quant});
  copy_block(shape, tensor, {0, broadcast_strides(tensor.shape(), shape)}, result, {0, strides_of(shape)});
  return result;
}

AroundAxis around_axis(const Shape& shape, int64_t axis) {
  AroundAxis parts{.size = shape[axis]};
  for (int64_t i = 0; i < axis; ++i) parts.outer *= shape[i];
  for (int64_t i = axis + 1; i < std::ssize(shape); ++i) parts.inner *= shape[i];
  return parts;
}

}  // namespace firn::ops
