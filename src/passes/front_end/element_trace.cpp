#include "passes/front_end/element_trace.h"

#include <numeric>

#include "ops/strides.h"
#include "passes/match.h"

namespace firn::passes {

bool moves_elements(const Node& node) {
  if (const auto* pad = node.op.as<ops::Pad>()) return pad->mode == ops::Pad::Mode::constant && pad->value == 0;
  if (is_any<ops::Gather>(node.op)) return node.inputs[1].constant() != nullptr;
  return is_any<ops::Reshape, ops::Transpose, ops::Slice>(node.op);
}

Tensor moved_labels(const Node& node, const Tensor& labels) {
  std::vector<Tensor> inputs = {labels};
  if (node.inputs.size() > 1) inputs.push_back(*node.inputs[1].constant());
  Tensor moved(Type{DType::i32, node.output().shape()});
  node.op.evaluate(inputs, {&moved, 1});
  return moved;
}

Value moved_again(Rewriter& rewriter, const std::vector<const Node*>& moves, Value x) {
  for (const Node* move : moves) {
    Values inputs = rewriter[move->inputs];
    inputs[0] = x;
    x = rewriter.builder().add(move->op, inputs);
  }
  return x;
}

std::optional<Scaling> scaling_by(const Node& node) {
  if (node.outputs.size() != 1 || !node.output().type().is_float()) return std::nullopt;
  const Value result = node.output();
  const bool divides = binary_producer(result, BinaryKind::div) != nullptr;
  if (!divides && binary_producer(result, BinaryKind::mul) == nullptr) return std::nullopt;
  const size_t side = !divides && node.inputs[0].constant() != nullptr ? 1 : 0;
  const Tensor* constant = node.inputs[1 - side].constant();
  if (constant == nullptr || node.inputs[side].shape() != result.shape()) return std::nullopt;
  Tensor factors = ops::expanded(*constant, result.shape());
  if (divides) {
    for (float& factor : factors.mutable_data<float>()) factor = 1 / factor;
  }
  return Scaling{node.inputs[side], factors};
}

ElementTrace::ElementTrace(Value value)
    : source(value), indices(first_indices(value.type().count())), gains(indices.size(), 1) {}

bool ElementTrace::step_back() {
  const Node* node = source.producer();
  if (node == nullptr) return false;
  if (const std::optional<Scaling> scaling = scaling_by(*node)) {
    const std::span<const float> factors = scaling->factors.data<float>();
    for (size_t i = 0; i < indices.size(); ++i) gains[i] *= indices[i] < 0 ? 1 : factors[indices[i]];
    source = scaling->value;
    return true;
  }
  if (!moves_elements(*node)) return false;
  source = node->inputs[0];
  Tensor labels(Type{DType::i32, source.shape()});
  const std::span<int32_t> counted = labels.mutable_data<int32_t>();
  std::iota(counted.begin(), counted.end(), 1);
  labels = moved_labels(*node, labels);
  const std::span<const int32_t> moved = labels.data<int32_t>();
  for (int64_t& index : indices) index = index < 0 ? index : moved[index] - 1;
  return true;
}

}  // namespace firn::passes
