#include "passes/layout/views.h"

#include "passes/match.h"

namespace firn::passes {

Value Realizer::realize(const View& view, const Shape& shape) {
  const Runs runs = view.layout.joined_runs();
  Value ordered = view.buffer;
  if (runs.size() > 1) {
    Value& known = transposes_[{view.buffer.id(), runs}];
    if (!known) known = add_transpose(view.buffer, runs, shape);
    ordered = known;
  }
  return ordered.shape() == shape ? ordered : ops::reshape(builder_, ordered, shape);
}

int64_t Realizer::cost(const View& view) const {
  const Runs runs = view.layout.joined_runs();
  const bool free = runs.size() <= 1 || view.buffer.constant() != nullptr;
  return free || transposes_.contains({view.buffer.id(), runs}) ? 0 : view.buffer.type().bytes();
}

View Realizer::reshaped(const View& view, const Shape& shape) {
  if (std::optional<Strided> layout = view.layout.reshaped(shape)) return {view.buffer, std::move(*layout)};
  return {realize(view), Strided::row_major(shape)};
}

Value Realizer::add_transpose(Value buffer, const Runs& runs, const Shape& goal) {
  // On the buffer's own axes where they allow it, which saves reshapes.
  if (const std::optional<Axes> run_of_axis = enclosing_runs(buffer.shape(), runs)) {
    Axes order;
    for (int64_t run = 0; run < std::ssize(runs); ++run) {
      for (int64_t axis = 0; axis < buffer.rank(); ++axis) {
        if ((*run_of_axis)[axis] == run) order.push_back(axis);
      }
    }
    return ops::transpose(builder_, buffer, with_unit_axes(order, buffer.shape(), goal));
  }
  const Axes stored = order_by_stride(runs);
  const Value split = ops::reshape(builder_, buffer, permuted(sizes_of(runs), stored));
  return ops::transpose(builder_, split, inverse_order(stored));
}

}  // namespace firn::passes
