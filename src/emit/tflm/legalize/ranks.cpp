// Merges axes, or works on one at a time, until a kernel takes the rank.
#include <algorithm>
#include <functional>
#include <numeric>

#include "emit/tflm/legalize/rules.h"

namespace firn::tflm {
namespace {

int64_t count_between(const Shape& shape, int64_t first, int64_t end) {
  return element_count({shape.begin() + first, shape.begin() + end});
}

/// As [before, axis, after].
Value around_axis(Builder& b, Value x, int64_t axis) {
  return ops::reshape(b, x,
                      {count_between(x.shape(), 0, axis), x.size(axis), count_between(x.shape(), axis + 1, x.rank())});
}

/// Applies `step`, which takes and gives [before, axis, after], to each axis in turn.
Value axis_by_axis(Builder& b, Value x, const std::function<Value(Value, int64_t)>& step) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Value changed = step(around_axis(b, x, axis), axis);
    Shape shape = x.shape();
    shape[axis] = changed.size(1);
    x = ops::reshape(b, changed, shape);
  }
  return x;
}

Shape with_rank(Shape shape, int64_t rank) {
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  return shape;
}

/// The operands' shapes, without the result's axes of size 1, and with neighbours that broadcast alike as one axis.
std::vector<Shape> merged_shapes(const Values& operands, const Shape& result) {
  std::vector<Shape> merged(operands.size());
  std::vector<bool> previous;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) continue;
    std::vector<bool> is_full;
    for (const Value operand : operands) is_full.push_back(with_rank(operand.shape(), std::ssize(result))[axis] != 1);
    for (size_t i = 0; i < merged.size(); ++i) {
      if (is_full != previous) merged[i].push_back(1);
      if (is_full[i]) merged[i].back() *= result[axis];
    }
    previous = is_full;
  }
  return merged;
}

Value flat_elementwise(const Site& site, int64_t max_rank) {
  const Shape& result = site.result().shape;
  const std::vector<Shape> shapes = merged_shapes(site.inputs, result);
  Values inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    inputs.push_back(std::ssize(shapes[i]) <= max_rank
                         ? ops::reshape(site.b, site.inputs[i], shapes[i])
                         : ops::reshape(site.b, ops::broadcast_to(site.b, site.inputs[i], result), {-1}));
  }
  return site.redo(inputs);
}

Value flat_transpose(Builder& b, Value x, const Axes& permutation, int64_t max_rank) {
  // Runs of axes that stay neighbours, in the result's order, each with its first axis and its size.
  std::vector<std::pair<int64_t, int64_t>> runs;
  int64_t last = -1;
  for (const int64_t axis : permutation) {
    if (x.size(axis) == 1) continue;
    if (last < 0 || axis < last || count_between(x.shape(), last + 1, axis) != 1) runs.emplace_back(axis, 1);
    runs.back().second *= x.size(axis);
    last = axis;
  }
  auto stored = runs;
  std::ranges::sort(stored);
  Shape shape;
  Axes order;
  for (const auto& run : stored) shape.push_back(run.second);
  for (const auto& run : runs) order.push_back(std::ranges::find(stored, run) - stored.begin());
  if (std::ssize(order) <= max_rank) return ops::transpose(b, ops::reshape(b, x, shape), order);

  // Bring each run to its place, past those that are still in the way.
  for (size_t place = 0; place < runs.size(); ++place) {
    const auto at = std::ranges::find(stored, runs[place]);
    const auto first = stored.begin() + static_cast<int64_t>(place);
    const auto product = [](auto begin, auto end) {
      return std::accumulate(begin, end, int64_t{1}, [](int64_t n, const auto& run) { return n * run.second; });
    };
    x = ops::transpose(b, ops::reshape(b, x, {product(stored.begin(), first), product(first, at), at->second, -1}),
                       {0, 2, 1, 3});
    std::rotate(first, at, at + 1);
  }
  return x;
}

Value flat_reduce(const Site& site, const ops::Reduce& op) {
  const Value x = site.inputs[0];
  const auto is_reduced = [&](int64_t axis) { return std::ranges::count(op.axes, axis) != 0; };
  // The kept axes first. Where that is their order already, nothing moves.
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, std::not_fn(is_reduced));
  const int64_t kept = site.result().count();
  return site.redo(ops::Reduce{op.kind, {1}}, {ops::reshape(site.b, ops::transpose(site.b, x, order), {kept, -1})});
}

Value flat_matmul(const Site& site) {
  const Shape& result = site.result().shape;
  Values inputs;
  for (const Value input : site.inputs) {
    Shape shape(result.begin(), result.end() - 2);
    shape.insert(shape.end(), {input.size(-2), input.size(-1)});
    inputs.push_back(
        ops::reshape(site.b, ops::broadcast_to(site.b, input, shape), {-1, input.size(-2), input.size(-1)}));
  }
  return site.redo(inputs);
}

Value flat_movement(const Site& site) {
  Builder& b = site.b;
  const Op& op = site.node.op;
  const Value x = site.inputs[0];
  if (const auto* transpose = op.as<ops::Transpose>())
    return flat_transpose(b, x, transpose->permutation, site.kernel->max_rank());
  if (const auto* slice = op.as<ops::Slice>()) {
    return axis_by_axis(b, x, [&](Value part, int64_t axis) {
      if (slice->sizes[axis] == part.size(1) && slice->steps[axis] > 0) return part;
      return b.add(ops::Slice{{0, slice->starts[axis], 0},
                              {part.size(0), slice->sizes[axis], part.size(2)},
                              {1, slice->steps[axis], 1}},
                   {part});
    });
  }
  if (const auto* pad = op.as<ops::Pad>()) {
    return axis_by_axis(b, x, [&](Value part, int64_t axis) {
      return ops::pad(b, part, {{0, pad->before[axis], 0}, {0, pad->after[axis], 0}, pad->mode, pad->value});
    });
  }
  if (const auto* broadcast = op.as<ops::Broadcast>()) {
    return axis_by_axis(b, ops::reshape(b, x, with_rank(x.shape(), site.result().rank())),
                        [&](Value part, int64_t axis) {
                          return ops::broadcast_to(b, part, {part.size(0), broadcast->shape[axis], part.size(2)});
                        });
  }
  if (const auto* gather = op.as<ops::Gather>()) {
    return site.redo(ops::Gather{1}, {around_axis(b, x, gather->axis), ops::reshape(b, site.inputs[1], {-1})});
  }
  if (const auto* concat = op.as<ops::Concat>()) {
    Values parts;
    for (const Value part : site.inputs) parts.push_back(around_axis(b, part, concat->axis));
    return site.redo(ops::Concat{1}, parts);
  }
  return {};
}

/// The node's elements, in any shape.
Value flattened(const Site& site, int64_t max_rank) {
  Builder& b = site.b;
  const Op& op = site.node.op;
  Values inputs = site.inputs;
  if (op.as<ops::Binary>() != nullptr || op.as<ops::Select>() != nullptr) return flat_elementwise(site, max_rank);
  if (op.as<ops::MatMul>() != nullptr) return flat_matmul(site);
  if (const auto* reduce = op.as<ops::Reduce>()) return flat_reduce(site, *reduce);
  if (const auto* arg = op.as<ops::ArgReduce>())
    return site.redo(ops::ArgReduce{arg->greatest, 1}, {around_axis(b, inputs[0], arg->axis)});
  if (const auto* sums = op.as<ops::CumSum>()) {
    return site.redo(ops::CumSum{1, sums->exclusive, sums->reverse}, {around_axis(b, inputs[0], sums->axis)});
  }
  if (const Value moved = flat_movement(site)) return moved;
  // The others work on each row of the last axis.
  inputs[0] = ops::reshape(b, inputs[0], {-1, inputs[0].size(-1)});
  return site.redo(inputs);
}

Value joined_in_groups(const Site& site, int64_t axis) {
  Values parts = site.inputs;
  const bool had_empty = std::erase_if(parts, [](Value part) { return part.type().count() == 0; }) != 0;
  if (parts.size() <= tflite::kMaxConcatInputs) return had_empty ? ops::concat(site.b, parts, axis) : Value();
  Values groups;
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end = first + std::min<int64_t>(parts.end() - first, tflite::kMaxConcatInputs);
    groups.push_back(ops::concat(site.b, {first, end}, axis));
    first = end;
  }
  return ops::concat(site.b, groups, axis);
}

}  // namespace

Value mend_ranks(const Site& site) {
  const Op& op = site.node.op;
  if (op.as<ops::Reshape>() != nullptr) {
    return site.inputs[0].made_by<ops::Reshape>() != nullptr ? ops::reshape(site.b, site.inputs[0], site.result().shape)
                                                             : Value();
  }
  if (site.kernel == nullptr && op.as<ops::Lookup>() == nullptr) return {};
  if (const auto* concat = op.as<ops::Concat>()) {
    if (const Value joined = joined_in_groups(site, concat->axis)) return joined;
  }
  const int64_t max_rank = site.kernel != nullptr ? site.kernel->max_rank() : tflite::kMaxRank;
  int64_t rank = site.result().rank();
  for (const Value input : site.inputs) rank = std::max(rank, input.rank());
  const auto* reduce = op.as<ops::Reduce>();
  if (rank <= max_rank && (reduce == nullptr || reduce->axes.size() <= tflite::kMaxMeanAxes)) return {};
  return ops::reshape(site.b, flattened(site, max_rank), site.result().shape);
}

}  // namespace firn::tflm
