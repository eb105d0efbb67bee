// The quantizer's questions about a node or a value. Operators answer them by their Traits.
#pragma once

#include <algorithm>
#include <optional>

#include "ir/graph.h"
#include "ops/activation.h"
#include "ops/binary.h"
#include "ops/convert.h"

namespace firn::quantize {

/// A computed float tensor.
inline bool is_float_activation(Value value) { return value.type().is_float() && value.constant() == nullptr; }
/// A float constant that has to be rounded, and can lose more by it than a single number does.
inline bool is_rounded_constant(Value value) {
  return value.constant() != nullptr && value.type().is_float() && value.quant().empty() && value.type().count() > 1;
}
/// Whether the elements stand for real numbers, not for indices or flags.
inline bool is_real(Value value) { return value.type().is_float() || value.type().is_quantized(); }

inline bool is_weighted(const Node& node) { return node.op.traits().weighted; }
inline bool selects_elements(const Node& node) { return node.op.traits().grid == Grid::picked; }
inline bool keeps_grid(const Node& node) { return selects_elements(node) || node.op.traits().grid == Grid::shared; }
inline bool has_fixed_grid(const Node& node) { return node.op.traits().grid == Grid::fixed; }

/// It only passes on elements of one computed tensor, in whatever type that has.
inline bool only_moves(const Node& node) {
  return selects_elements(node) && is_float_activation(node.inputs[0]) &&
         std::ranges::count_if(node.inputs, is_real) == 1;
}

/// Conversions do not count: they mark where the model itself rounds.
inline bool is_elementwise(const Node& node) {
  const Reach reach = node.op.traits().reach;
  return (reach == Reach::element || reach == Reach::broadcast) && node.op.as<ops::Convert>() == nullptr;
}

/// Whether it has a form in int8 or int16 that is as accurate as its grids allow.
inline bool has_integer_form(const Node& node, DType dtype) {
  const Traits traits = node.op.traits();
  return traits.grid != Grid::none && traits.grid != Grid::parts && (dtype == DType::i8 || traits.int16);
}

/// The computed operand whose small values need relative precision, as a divisor's do.
inline std::optional<Value> sensitive_operand(const Node& node) {
  const int index = node.op.traits().sensitive;
  return index >= 0 && is_float_activation(node.inputs[index]) ? std::optional(node.inputs[index]) : std::nullopt;
}

/// The clamp that a node applies to its own result.
inline ops::Activation fused_activation(const Node& node) {
  const auto* activation = node.op.part<ops::Activation>();
  return activation != nullptr ? *activation : ops::Activation::none;
}

inline bool is_binary(const Node* node, ops::Binary::Kind kind) {
  const auto* binary = node != nullptr ? node->op.as<ops::Binary>() : nullptr;
  return binary != nullptr && binary->kind == kind;
}

}  // namespace firn::quantize
