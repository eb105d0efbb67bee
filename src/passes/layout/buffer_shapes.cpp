#include "passes/layout/buffer_shapes.h"

#include <algorithm>

#include "passes/match.h"

namespace firn::passes {
namespace {

/// Marks the runs of `layout` that belong to axes where `reduced` has size 1.
std::vector<bool> runs_of_unit_axes(const Strided& layout, const Shape& reduced) {
  std::vector<bool> marks;
  for (size_t axis = 0; axis < layout.axes.size(); ++axis) {
    marks.insert(marks.end(), layout.axes[axis].size(), reduced[axis] == 1);
  }
  return marks;
}

/// `buffer`, a shape for the data under `layout`, with size 1 where the axes lie that have size 1 in `reduced`.
/// Nothing if one of its axes holds both kinds.
std::optional<Shape> reduced_buffer_shape(const Strided& layout, const Shape& reduced, Shape buffer) {
  const Runs runs = layout.runs();
  const std::vector<bool> gone = runs_of_unit_axes(layout, reduced);
  Runs spans;  // neighbouring runs of one kind, joined
  std::vector<bool> span_gone;
  for (const int64_t run : order_by_stride(runs)) {
    if (!spans.empty() && span_gone.back() == gone[run]) {
      spans.back() = {spans.back().size * runs[run].size, runs[run].stride};
    } else {
      spans.push_back(runs[run]);
      span_gone.push_back(gone[run]);
    }
  }
  const std::optional<Axes> span_of_axis = enclosing_runs(buffer, spans);
  if (!span_of_axis) return std::nullopt;
  for (size_t axis = 0; axis < buffer.size(); ++axis) {
    if (buffer[axis] != 1 && span_gone[(*span_of_axis)[axis]]) buffer[axis] = 1;
  }
  return buffer;
}

}  // namespace

Shape working_shape(const View& view, const std::vector<Shape>& reduced) {
  const bool own_will_do = std::ranges::all_of(reduced, [&](const Shape& shape) {
    return reduced_buffer_shape(view.layout, shape, view.buffer.shape()).has_value();
  });
  if (own_will_do) return view.buffer.shape();
  if (view.layout.is_in_order()) return view.layout.shape();
  const Runs runs = view.layout.runs();
  return permuted(sizes_of(runs), order_by_stride(runs));
}

Shape reduced_working_shape(const Strided& layout, const Shape& reduced, const Shape& working) {
  std::optional<Shape> shape = reduced_buffer_shape(layout, reduced, working);
  if (!shape) throw internal_error("{} does not fit a reduction to {}", to_string(working), to_string(reduced));
  return std::move(*shape);
}

Strided closed_up(Strided layout, const Shape& reduced) {
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (reduced[axis] == 1) layout.axes[axis].clear();
  }
  const Runs kept = layout.runs();
  for (Runs& axis : layout.axes) {
    for (Run& run : axis) {
      int64_t stride = 1;
      for (const Run& other : kept) stride *= other.stride < run.stride ? other.size : 1;
      run.stride = stride;
    }
  }
  return layout;
}

Shape shape_by_runs(const Strided& leader, const Shape& operand) {
  Shape shape = sizes_of(leader.runs());
  const std::vector<bool> repeated = runs_of_unit_axes(leader, operand);
  for (size_t run = 0; run < shape.size(); ++run) {
    if (repeated[run]) shape[run] = 1;
  }
  return shape;
}

std::vector<int64_t> unshuffle_last_axis(Strided& layout) {
  Runs& runs = layout.axes.back();
  const int64_t size = element_count(sizes_of(runs));
  const bool innermost = std::ranges::all_of(runs, [&](const Run& run) { return run.size * run.stride <= size; });
  if (runs.size() < 2 || !innermost) return {};
  std::vector<int64_t> old_indices(size);
  for (int64_t position = 0; position < size; ++position) {
    for (const Run& run : runs)
      old_indices[position] = old_indices[position] * run.size + position / run.stride % run.size;
  }
  runs = {{size, 1}};
  return old_indices;
}

}  // namespace firn::passes
