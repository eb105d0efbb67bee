// Tensors whose transposes and reshapes are put off until something needs the elements in order.
#pragma once

#include <map>

#include "ir/builder.h"
#include "passes/layout/strided.h"

namespace firn::passes {

struct View {
  Value buffer;
  Strided layout;

  static View of(Value value) { return {value, Strided::row_major(value.shape())}; }
  [[nodiscard]] View transposed(const Axes& permutation) const { return {buffer, layout.transposed(permutation)}; }
};

/// Adds the nodes that put views in order, each at most once.
class Realizer {
 public:
  explicit Realizer(Builder& builder) : builder_(builder) {}

  /// The view's elements in order, as a tensor of `shape`.
  Value realize(const View& view, const Shape& shape);
  Value realize(const View& view) { return realize(view, view.layout.shape()); }
  /// The bytes that realize() would move at run time, beyond those moved already.
  [[nodiscard]] int64_t cost(const View& view) const;
  /// Realizes the view first if it must.
  View reshaped(const View& view, const Shape& shape);

 private:
  Value add_transpose(Value buffer, const Runs& runs, const Shape& goal);

  Builder& builder_;
  std::map<std::pair<size_t, Runs>, Value> transposes_;  // by buffer and pending transpose
};

}  // namespace firn::passes
