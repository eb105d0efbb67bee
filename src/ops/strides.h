// Nested loops over strided tensors: the common form of transposes, slices, broadcasts and reductions.
#pragma once

#include <functional>
#include <span>

#include "ir/tensor.h"

namespace firn::ops {

/// Loops of `sizes` turns, outermost first; there is at least one. strides[t][i] is tensor t's step in loop i.
struct LoopNest {
  Shape sizes;
  std::vector<Shape> strides;
};

/// The fewest loops that visit `shape` in row-major order, for tensors with these strides along its axes.
LoopNest merge_axes(const Shape& shape, const std::vector<Shape>& strides);

/// The strides that read a tensor of shape `from` as if it were broadcast to `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);

/// Calls `row` with each tensor's offset at the start of every run of the innermost loop.
void for_each_row(const LoopNest& nest, const std::function<void(std::span<const int64_t> offsets)>& row);

/// Where a block of elements lies in a tensor.
struct StridedView {
  int64_t offset = 0;
  Shape strides;
};

/// Copies a block of shape `shape` between tensors of one dtype.
void copy_block(const Shape& shape, const Tensor& source, const StridedView& from, Tensor& target,
                const StridedView& to);

/// `tensor` broadcast to `shape`.
Tensor expanded(const Tensor& tensor, const Shape& shape);

/// A shape seen as [outer, size, inner] around one axis.
struct AroundAxis {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};
AroundAxis around_axis(const Shape& shape, int64_t axis);

}  // namespace firn::ops
