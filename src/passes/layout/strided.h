// Where a tensor's elements lie in a buffer after any number of reshapes and transposes that moved nothing.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "ir/type.h"

namespace firn::passes {

/// `size` indices, `stride` elements apart.
struct Run {
  int64_t size = 1;
  int64_t stride = 1;

  auto operator<=>(const Run&) const = default;
};

using Runs = std::vector<Run>;

/// Each axis is a product of runs, outermost first; an axis of size 1 has none. NHWC data seen as [N, C * H * W]
/// has the runs {C, 1} and {H * W, C} on its last axis.
struct Strided {
  std::vector<Runs> axes;

  static Strided row_major(const Shape& shape);

  [[nodiscard]] Shape shape() const;
  /// The runs of all axes in turn.
  [[nodiscard]] Runs runs() const;
  /// The same with neighbours joined where one continues the other: the transpose that is pending, at its least rank.
  [[nodiscard]] Runs joined_runs() const;
  /// Whether the buffer is the tensor in row-major order.
  [[nodiscard]] bool is_in_order() const { return joined_runs().size() <= 1; }

  [[nodiscard]] Strided transposed(const Axes& permutation) const;
  /// Nothing if the new axes cut across the runs, or make too many of them.
  [[nodiscard]] std::optional<Strided> reshaped(const Shape& shape) const;
  /// The axes from the outermost in the buffer to the innermost, without those of size 1.
  [[nodiscard]] Axes axes_by_stride() const;
};

Shape sizes_of(const Runs& runs);
/// The indices of `runs`, from the greatest stride to the least.
Axes order_by_stride(const Runs& runs);

/// Completes `order`, which lacks the axes of `shape` that have size 1, to a permutation. It gives the shape `goal`
/// if it can; otherwise those axes stay in their places.
Axes with_unit_axes(const Axes& order, const Shape& shape, const Shape& goal);

/// For each axis of a row-major `shape`, the index of the run that it lies in, or -1 if it has size 1. Nothing if an
/// axis spans several.
std::optional<Axes> enclosing_runs(const Shape& shape, const Runs& runs);

}  // namespace firn::passes
