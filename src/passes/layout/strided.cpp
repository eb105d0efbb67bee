#include "passes/layout/strided.h"

#include <algorithm>

#include "passes/match.h"

namespace firn::passes {
namespace {

// Elementwise operators may get an axis for each run, and TFLM stops at this rank.
constexpr size_t kMostRuns = 6;

}  // namespace

Strided Strided::row_major(const Shape& shape) {
  const Shape strides = strides_of(shape);
  Strided layout{std::vector<Runs>(shape.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) layout.axes[axis].push_back({shape[axis], strides[axis]});
  }
  return layout;
}

Shape Strided::shape() const {
  Shape shape;
  for (const Runs& axis : axes) shape.push_back(element_count(sizes_of(axis)));
  return shape;
}

Runs Strided::runs() const {
  Runs all;
  for (const Runs& axis : axes) all.insert(all.end(), axis.begin(), axis.end());
  return all;
}

Runs Strided::joined_runs() const {
  Runs joined;
  for (const Run& run : runs()) {
    if (!joined.empty() && joined.back().stride == run.size * run.stride) {
      joined.back() = {joined.back().size * run.size, run.stride};
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

Strided Strided::transposed(const Axes& permutation) const { return {permuted(axes, permutation)}; }

std::optional<Strided> Strided::reshaped(const Shape& shape) const {
  if (is_in_order()) return row_major(shape);
  Runs pending = joined_runs();
  auto next = pending.begin();
  Strided result;
  for (int64_t missing : shape) {
    Runs& axis = result.axes.emplace_back();
    while (missing > 1) {
      const int64_t taken = std::min(missing, next->size);
      if (missing % taken != 0 || next->size % taken != 0) return std::nullopt;
      next->size /= taken;
      missing /= taken;
      axis.push_back({taken, next->size * next->stride});
      if (next->size == 1) ++next;
    }
  }
  if (result.runs().size() > kMostRuns) return std::nullopt;
  return result;
}

Axes Strided::axes_by_stride() const {
  Axes present;
  Runs innermost;
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].empty()) continue;
    present.push_back(axis);
    innermost.push_back(axes[axis][order_by_stride(axes[axis]).back()]);
  }
  return permuted(present, order_by_stride(innermost));
}

Shape sizes_of(const Runs& runs) {
  Shape sizes;
  for (const Run& run : runs) sizes.push_back(run.size);
  return sizes;
}

Axes order_by_stride(const Runs& runs) {
  Axes order = first_indices(std::ssize(runs));
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return runs[a].stride > runs[b].stride; });
  return order;
}

Axes with_unit_axes(const Axes& order, const Shape& shape, const Shape& goal) {
  const bool reachable = goal.size() == shape.size() && surviving_axes(permuted(shape, order), goal).has_value();
  auto next = order.begin();
  auto unit = shape.begin();
  Axes result;
  for (const int64_t size : reachable ? goal : shape) {
    if (size == 1) {
      unit = std::find(unit, shape.end(), 1);
      result.push_back(unit++ - shape.begin());
    } else {
      result.push_back(*next++);
    }
  }
  return result;
}

std::optional<Axes> enclosing_runs(const Shape& shape, const Runs& runs) {
  const Shape strides = strides_of(shape);
  Axes result(shape.size(), -1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const auto run = std::find_if(runs.begin(), runs.end(), [&](const Run& candidate) {
      return candidate.stride <= strides[axis] && shape[axis] * strides[axis] <= candidate.size * candidate.stride;
    });
    if (run == runs.end()) return std::nullopt;
    result[axis] = run - runs.begin();
  }
  return result;
}

}  // namespace firn::passes
