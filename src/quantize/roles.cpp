#include "quantize/roles.h"

#include <algorithm>

#include "ir/loop.h"
#include "ops/build.h"

namespace firn::quantize {
namespace {

template <typename... Operators>
bool is_one_of(const Node& node) {
  return ((node.op.as<Operators>() != nullptr) || ...);
}

template <typename T>
bool has_kind(const Node& node, std::initializer_list<typename T::Kind> kinds) {
  const T* op = node.op.as<T>();
  return op != nullptr && std::ranges::count(kinds, op->kind) > 0;
}

}  // namespace

bool is_weighted(const Node& node) {
  return is_one_of<ops::Conv, ops::DepthwiseConv, ops::TransposeConv, ops::Dense>(node);
}

bool has_float_layers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    const Loop* loop = node->op.as<Loop>();
    return loop != nullptr ? has_float_layers(loop->body) : is_weighted(*node) && node->output().type().is_float();
  });
}

ops::Activation fused_activation(const Node& node) {
  if (const auto* op = node.op.as<ops::Conv>()) return op->activation;
  if (const auto* op = node.op.as<ops::DepthwiseConv>()) return op->activation;
  if (const auto* op = node.op.as<ops::TransposeConv>()) return op->activation;
  if (const auto* op = node.op.as<ops::Dense>()) return op->activation;
  if (const auto* op = node.op.as<ops::Binary>()) return op->activation;
  if (const auto* op = node.op.as<ops::Pool>()) return op->activation;
  return ops::Activation::none;
}

bool selects_elements(const Node& node) {
  return is_one_of<ops::Reshape, ops::Transpose, ops::Slice, ops::Concat, ops::Pad, ops::Broadcast, ops::Gather,
                   ops::Select>(node) ||
         has_kind<ops::Pool>(node, {ops::Pool::Kind::max}) ||
         has_kind<ops::Resize>(node, {ops::Resize::Kind::nearest}) ||
         has_kind<ops::Reduce>(node, {ops::Reduce::Kind::max, ops::Reduce::Kind::min}) ||
         has_kind<ops::Binary>(node, {ops::Binary::Kind::max, ops::Binary::Kind::min});
}

bool keeps_grid(const Node& node) { return selects_elements(node) || is_one_of<ops::Pool, ops::Resize>(node); }

bool has_fixed_grid(const Node& node) {
  return is_one_of<ops::Softmax, ops::L2Normalize>(node) ||
         has_kind<ops::Unary>(node, {ops::Unary::Kind::sigmoid, ops::Unary::Kind::tanh});
}

bool is_elementwise(const Node& node) {
  return is_one_of<ops::Unary, ops::Clamp, ops::Binary, ops::Select, ops::Cast>(node);
}

bool has_accurate_kernel(const Node& node) {
  if (const auto* op = node.op.as<ops::Binary>()) return !op->is_predicate() && op->kind != ops::Binary::Kind::div;
  // Cast reads stored values, not real ones.
  return !is_one_of<ops::Cast, ops::CumSum>(node) &&
         !has_kind<ops::Unary>(node, {ops::Unary::Kind::rsqrt, ops::Unary::Kind::elu});
}

std::optional<Value> sensitive_operand(const Node& node) {
  std::optional<Value> operand;
  if (has_kind<ops::Unary>(node, {ops::Unary::Kind::sqrt, ops::Unary::Kind::rsqrt, ops::Unary::Kind::log}) ||
      has_kind<ops::Binary>(node, {ops::Binary::Kind::pow})) {
    operand = node.inputs[0];
  } else if (has_kind<ops::Binary>(node, {ops::Binary::Kind::div, ops::Binary::Kind::atan2})) {
    operand = node.inputs[1];
  }
  return operand && is_float_activation(*operand) ? operand : std::nullopt;
}

bool is_binary(const Node* node, ops::Binary::Kind kind) {
  return node != nullptr && has_kind<ops::Binary>(*node, {kind});
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  for (const Node* node : graph.nodes()) {
    if (const Loop* loop = node->op.as<Loop>()) for_each_graph(loop->body, visit);
  }
  visit(graph);
}

}  // namespace firn::quantize
