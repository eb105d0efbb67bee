// Questions that several passes ask of nodes and values.
#pragma once

#include <optional>

#include "ir/rewrite.h"
#include "ops/build.h"

namespace firn::passes {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;

/// What a Rule returns.
using Replacement = std::optional<Values>;

/// The replacement of a node with one result; none if `value` is empty.
inline Replacement replace_with(Value value) { return value ? Replacement(Values{value}) : std::nullopt; }

template <Operator... T>
bool is_any(const Op& op) {
  return (... || (op.as<T>() != nullptr));
}

inline bool has_reach(const Op& op, Reach reach) { return op.traits().reach == reach; }

// Permutations of an image's axes.
inline Axes to_channels_last() { return {0, 2, 3, 1}; }
inline Axes to_channels_first() { return {0, 3, 1, 2}; }

/// The stored value of a constant whose elements are all equal.
std::optional<double> uniform_value(Value value);
/// The same for a float constant with one element.
std::optional<double> scalar_value(Value value);

/// The node that computes `value`, if it is a Binary of this kind without an activation; else null.
const Node* binary_producer(Value value, BinaryKind kind);
/// The input of the Unary of this kind that computes `value`; else empty.
Value unary_operand(Value value, UnaryKind kind);

/// The activation that `op` applies to its result; nothing if it cannot have one.
inline std::optional<ops::Activation> activation_of(const Op& op) {
  const auto* activation = op.part<ops::Activation>();
  return activation != nullptr ? std::optional(*activation) : std::nullopt;
}

/// Names the nodes added from now on after `main`, and after `fused` as well.
void set_fused_origin(Builder& b, const Node& main, const Node& fused);

/// The entries `indices` along `axis`, each with its quantization.
Tensor pick(const Tensor& tensor, int64_t axis, const std::vector<int64_t>& indices);

/// Every stored value of a narrow integer element, ascending.
Tensor all_values(const Element& element);

/// The result of `node`'s operator on other inputs.
Tensor evaluate_on(const Node& node, const std::vector<Tensor>& inputs, const Shape& result_shape);

/// 0, 1, ... count - 1.
Axes first_indices(int64_t count);

/// items[order[0]], items[order[1]], ...
template <typename T>
std::vector<T> permuted(const std::vector<T>& items, const Axes& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int64_t index : order) result.push_back(items[index]);
  return result;
}

Axes inverse_order(const Axes& order);

/// For each axis of `from`, the axis of `to` that it becomes, or -1 if it has size 1. Nothing unless the shapes
/// differ only in axes of size 1.
std::optional<Axes> surviving_axes(const Shape& from, const Shape& to);

}  // namespace firn::passes
