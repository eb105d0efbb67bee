// Pooling over one to three axes.
#include <algorithm>

#include "import/pytorch/operators/spatial.h"

namespace firn::pytorch {
namespace {

ops::WindowAxes pooling_window(Call& call) {
  const Shape sizes = call.integers("kernel_size", call.spatial_rank(), 0);
  return window_axes(call, sizes, sizes);
}

/// The further padding with which a last, partial window fits, if that starts inside the input.
int64_t ceiling_padding(Call& call, const ops::WindowAxis& axis, int64_t input) {
  const int64_t span = input + axis.pad_before + axis.pad_after - axis.extent();
  const int64_t missing = (axis.stride - span % axis.stride) % axis.stride;
  return call.flag("ceil_mode") && span + missing < input + axis.pad_before ? missing : 0;
}

/// The IR's Pool has no dilation. A tap in the padding reads another cell of its window instead.
Value dilated_maximum(Builder& b, Value x, int64_t index, const ops::WindowAxis& axis) {
  const int64_t size = x.size(index);
  const int64_t count = axis.output_size(size);
  Value greatest;
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    std::vector<int64_t> cells;
    for (int64_t i = 0; i < count; ++i) {
      int64_t cell = axis.input_index(i, tap);
      if (cell >= size) cell -= (cell - size + axis.dilation) / axis.dilation * axis.dilation;
      if (cell < 0) cell += (axis.dilation - 1 - cell) / axis.dilation * axis.dilation;
      cells.push_back(cell);
    }
    const Value part = ops::gather(b, x, ops::int_constant(b, {count}, cells), index);
    greatest = greatest ? ops::binary(b, BinaryKind::max, greatest, part) : part;
  }
  return greatest;
}

Values max_pool(Call& call) {
  ops::WindowAxes window = pooling_window(call);
  return {with_channels_last(call, std::ssize(window), [&](Value x) {
    for (int64_t i = 0; i < std::ssize(window); ++i) {
      window[i].pad_after += ceiling_padding(call, window[i], x.size(i + 1));
    }
    if (std::ranges::count(window, 1, &ops::WindowAxis::dilation) == std::ssize(window)) {
      return ops::pool_nd(call.b, ops::Pool::Kind::max, x, window);
    }
    for (int64_t i = 0; i < std::ssize(window); ++i) x = dilated_maximum(call.b, x, i + 1, window[i]);
    return x;
  })};
}

/// How many cells of `x` each window covers along an axis, shaped to broadcast.
Value covered_cells(Builder& b, Value x, int64_t index, const ops::WindowAxis& axis) {
  Shape shape(x.rank() - index, 1);
  shape.front() = axis.output_size(x.size(index));
  std::vector<float> counts;
  for (int64_t i = 0; i < shape.front(); ++i) {
    const int64_t first = axis.input_index(i);
    counts.push_back(static_cast<float>(std::min(first + axis.size, x.size(index)) - std::max<int64_t>(first, 0)));
  }
  return b.constant(Tensor::from_floats(shape, counts));
}

Values average_pool(Call& call) {
  Builder& b = call.b;
  ops::WindowAxes window = pooling_window(call);
  return {with_channels_last(call, std::ssize(window), [&](Value x) {
    ops::Pad zeros{Shape(x.rank()), Shape(x.rank())};
    for (int64_t i = 0; i < std::ssize(window); ++i) {
      const int64_t extra = ceiling_padding(call, window[i], x.size(i + 1));  // which never counts
      if (call.flag("count_include_pad", true)) {
        std::swap(zeros.before[i + 1], window[i].pad_before);
        std::swap(zeros.after[i + 1], window[i].pad_after);
      }
      window[i].pad_after += extra;
    }
    x = ops::pad(b, x, zeros);
    const Value means = ops::pool_nd(b, ops::Pool::Kind::average, x, window);
    if (!call.has("divisor_override")) return means;
    Value factor = ops::filled(b, {}, 1 / call.number("divisor_override"));
    for (int64_t i = 0; i < std::ssize(window); ++i)
      factor = ops::mul(b, factor, covered_cells(b, x, i + 1, window[i]));
    return ops::mul(b, means, factor);
  })};
}

template <ReduceKind Kind>
Values adaptive_pool(Call& call) {
  const Shape cells = call.integers("output_size", call.spatial_rank(), 1);
  return {with_channels_last(call, std::ssize(cells), [&](Value x) {
    Axes axes;
    ops::WindowAxes even;
    for (int64_t i = 0; i < std::ssize(cells); ++i) {
      axes.push_back(i + 1);
      const int64_t size = x.size(i + 1) / std::max<int64_t>(cells[i], 1);
      if (size * cells[i] == x.size(i + 1)) even.push_back({size, size});
    }
    if (cells == Shape(cells.size(), 1)) return ops::reduce(call.b, Kind, x, axes, true);
    if (even.size() == cells.size()) {
      return ops::pool_nd(call.b, Kind == ReduceKind::max ? ops::Pool::Kind::max : ops::Pool::Kind::average, x, even);
    }
    for (const int64_t axis : axes) x = ops::adaptive_pool(call.b, Kind, x, axis, cells[axis - 1]);
    return x;
  })};
}

}  // namespace

std::span<const OperatorKind> pooling_operators() {
  static constexpr OperatorKind kinds[] = {
      {"max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
       max_pool},
      {"avg_pool1d avg_pool2d avg_pool3d", average_pool},
      {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
       adaptive_pool<ReduceKind::mean>},
      {"adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", adaptive_pool<ReduceKind::max>},
  };
  return kinds;
}

}  // namespace firn::pytorch
