// x + 0, x * 1, -(-x), select(true, x, y), quantize(dequantize(x)), a pool over one cell, and the like -> x.
#include <algorithm>
#include <cmath>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

struct NeutralElement {
  BinaryKind kind;
  double value;
  bool on_either_side;
};

constexpr NeutralElement kNeutralElements[] = {
    {BinaryKind::add, 0, true},         {BinaryKind::sub, 0, false},       {BinaryKind::mul, 1, true},
    {BinaryKind::div, 1, false},        {BinaryKind::pow, 1, false},       {BinaryKind::prelu, 1, false},
    {BinaryKind::logical_and, 1, true}, {BinaryKind::logical_or, 0, true},
};

Value beside_neutral_element(const ops::Binary& binary, const Values& inputs) {
  if (binary.activation != ops::Activation::none) return {};
  for (const NeutralElement& neutral : kNeutralElements) {
    if (neutral.kind != binary.kind) continue;
    if (uniform_value(inputs[1]) == neutral.value) return inputs[0];
    if (neutral.on_either_side && uniform_value(inputs[0]) == neutral.value) return inputs[1];
  }
  return {};
}

Value selected_input(const Values& inputs) {
  if (const std::optional<double> condition = uniform_value(inputs[0])) return inputs[*condition != 0 ? 1 : 2];
  return inputs[1] == inputs[2] ? inputs[1] : Value();
}

/// Floats hold 8-bit and 16-bit integers closely enough to give them back.
Value before_dequantizing(Value x) {
  if (!x.type().is_float() || x.made_by<ops::Convert>() == nullptr) return {};
  const Value integers = x.producer()->inputs[0];
  return size_of(integers.dtype()) <= 2 ? integers : Value();
}

/// For operators that are identities in real numbers, but may round when quantized.
Value unchanged_by_arithmetic(const Node& node, const Values& inputs) {
  if (const auto* binary = node.op.as<ops::Binary>()) return beside_neutral_element(*binary, inputs);
  if (const auto* clamp = node.op.as<ops::Clamp>()) {
    return clamp->low == -INFINITY && clamp->high == INFINITY ? inputs[0] : Value();
  }
  if (const auto* unary = node.op.as<ops::Unary>()) {
    const bool undoes_itself = unary->kind == UnaryKind::neg || unary->kind == UnaryKind::logical_not;
    return undoes_itself ? unary_operand(inputs[0], unary->kind) : Value();
  }
  return is_any<ops::Reduce, ops::Resize>(node.op) ? inputs[0] : Value();
}

/// The value that `node` gives back, provided that its result has the type of that value.
Value unchanged_input(const Node& node, const Values& inputs) {
  const Op& op = node.op;
  if (is_any<ops::Select>(op)) return selected_input(inputs);
  if (is_any<ops::Convert>(op) && node.output().type().is_quantized() && inputs[0].type().is_float()) {
    return before_dequantizing(inputs[0]);
  }
  if (is_any<ops::Cast, ops::Convert, ops::Reshape, ops::Broadcast, ops::Pad>(op)) return inputs[0];
  if (const auto* slice = op.as<ops::Slice>()) {
    return std::ranges::all_of(slice->starts, [](int64_t start) { return start == 0; }) ? inputs[0] : Value();
  }
  if (const auto* pool = op.as<ops::Pool>()) {
    return pool->window == ops::Window{} && pool->activation == ops::Activation::none ? inputs[0] : Value();
  }
  return node.output().type().is_quantized() ? Value() : unchanged_by_arithmetic(node, inputs);
}

}  // namespace

Graph remove_identities(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) {
    const Value same = unchanged_input(node, rewriter[node.inputs]);
    return replace_with(same && same.type() == node.output().type() ? same : Value());
  });
}

}  // namespace firn::passes
