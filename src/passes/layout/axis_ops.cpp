#include "passes/layout/axis_ops.h"

#include <algorithm>

#include "passes/layout/strided.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

template <typename T>
Op with_moved_axis(T op, const Axes& order) {
  op.axis = inverse_order(order)[op.axis];
  return op;
}

/// The order of a reshape's input that gives the order `wanted` of its result, if only axes of size 1 change.
Axes order_before_reshape(const Shape& input, const Shape& result, const Axes& wanted) {
  const std::optional<Axes> sources = surviving_axes(result, input);
  if (!sources) return {};
  Axes order = permuted(*sources, wanted);
  std::erase(order, -1);
  return with_unit_axes(order, input, permuted(result, wanted));
}

Axes order_wanted_by(const Node& node, Value input, const Axes& of_result) {
  const bool passes_on = works_in_any_order(node) || is_any<ops::Transpose, ops::Reshape>(node.op);
  if (!passes_on) return first_indices(input.rank());
  if (of_result.empty() || input.type().count() == 0) return {};
  if (const auto* transpose = node.op.as<ops::Transpose>()) return permuted(transpose->permutation, of_result);
  if (is_any<ops::Reshape>(node.op)) return order_before_reshape(input.shape(), node.output().shape(), of_result);
  return input.rank() == node.output().rank() ? of_result : Axes();
}

}  // namespace

bool works_in_any_order(const Node& node) {
  if (node.outputs.size() != 1) return false;
  if (is_any<ops::Gather>(node.op)) return node.inputs[1].rank() == 1;
  return has_reach(node.op, Reach::element) || has_reach(node.op, Reach::broadcast) || has_reach(node.op, Reach::axes);
}

std::span<const Value> data_inputs(const Node& node) {
  return {node.inputs.data(),
          is_any<ops::Gather>(node.op) || has_reach(node.op, Reach::element) ? 1 : node.inputs.size()};
}

Op in_axis_order(const Op& op, const Axes& order) {
  if (const auto* slice = op.as<ops::Slice>()) {
    return ops::Slice{permuted(slice->starts, order), permuted(slice->sizes, order), permuted(slice->steps, order)};
  }
  if (const auto* pad = op.as<ops::Pad>()) {
    return ops::Pad{permuted(pad->before, order), permuted(pad->after, order), pad->mode, pad->value};
  }
  if (const Axes* own = op.part<Axes>()) {
    Axes axes = permuted(inverse_order(order), *own);
    std::sort(axes.begin(), axes.end());
    return op.with(axes);
  }
  if (const auto* broadcast = op.as<ops::Broadcast>()) return ops::Broadcast{permuted(broadcast->shape, order)};
  if (const auto* concat = op.as<ops::Concat>()) return with_moved_axis(*concat, order);
  if (const auto* gather = op.as<ops::Gather>()) return with_moved_axis(*gather, order);
  if (const auto* arg_reduce = op.as<ops::ArgReduce>()) return with_moved_axis(*arg_reduce, order);
  if (const auto* cumsum = op.as<ops::CumSum>()) return with_moved_axis(*cumsum, order);
  return op;
}

std::vector<Axes> wanted_orders(const Graph& graph) {
  std::vector<Axes> wanted(graph.value_count());
  for (size_t id = 0; id < wanted.size(); ++id) {
    if (graph.is_result(graph.value(id))) wanted[id] = first_indices(graph.value(id).rank());
  }
  // Backwards, so that the earliest reader has the last word.
  for (size_t index = graph.nodes().size(); index-- > 0;) {
    const Node& node = *graph.nodes()[index];
    for (const Value input : node.inputs) {
      Axes order = order_wanted_by(node, input, wanted[node.output().id()]);
      if (!order.empty()) wanted[input.id()] = std::move(order);
    }
  }
  return wanted;
}

}  // namespace firn::passes
