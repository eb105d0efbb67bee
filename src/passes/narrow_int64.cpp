// int64 -> int32, for inputs, outputs, states, constants and casts.
#include <algorithm>

#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/build.h"
#include "ops/fused_recurrent.h"
#include "passes/passes.h"

namespace firn::passes {
namespace {

Type narrowed(Type type) {
  if (type.dtype == DType::i64) type.dtype = DType::i32;
  return type;
}

Tensor narrowed(const Tensor& tensor, const Origin& origin, bool saturate = false) {
  if (tensor.dtype() != DType::i64) return tensor;
  const auto [least, greatest] = range_of(DType::i32);
  std::vector<int64_t> values = tensor.to_ints();
  for (int64_t& value : values) {
    if (!saturate && (value < least || value > greatest)) {
      throw error("int64-range", "the int64 constant {} does not fit in int32", value)
          .at(origin)
          .note("in C and .tflite, int64 becomes int32")
          .help("keep the model's integers within 32 bits, or compute this part outside the model");
    }
    value = std::clamp(value, least, greatest);
  }
  return Tensor::from_ints(narrowed(tensor.type()), values);
}

/// Exporters write "no bound" as min(x, INT64_MAX). Such a bound holds back no int32 either.
bool is_open_bound(const Node& node, const Tensor& operand) {
  const auto* binary = node.op.as<ops::Binary>();
  if (binary == nullptr || operand.dtype() != DType::i64) return false;
  const auto [least, greatest] = range_of(DType::i32);
  return std::ranges::all_of(operand.data<int64_t>(), [binary, low = least, high = greatest](int64_t value) {
    return (binary->kind == ops::Binary::Kind::min && value >= low) ||
           (binary->kind == ops::Binary::Kind::max && value <= high);
  });
}

Value narrowed_operand(Rewriter& rewriter, const Node& node, Value operand) {
  // The only int64 that a quantized layer reads is its bias.
  const bool is_bias =
      (node.op.rescales() || node.op.as<ops::IntegerLstm>() != nullptr) && node.inputs.front().type().is_quantized();
  if (operand.constant() == nullptr || is_bias) return rewriter[operand];
  const Tensor& tensor = *operand.constant();
  return rewriter.builder().constant(narrowed(tensor, node.origin, is_open_bound(node, tensor)));
}

Values narrowed_node(Rewriter& rewriter, const Node& node) {
  Builder& b = rewriter.builder();
  b.set_origin(node.origin);
  Values inputs;
  for (const Value input : node.inputs) inputs.push_back(narrowed_operand(rewriter, node, input));
  if (const Loop* loop = node.op.as<Loop>()) return b.add_many(loop->with_body(narrow_int64(loop->body)), inputs);
  if (node.op.as<ops::Cast>() != nullptr && node.output().dtype() == DType::i64) {
    return {ops::cast(b, inputs.front(), DType::i32)};
  }
  return b.add_like(node, inputs);
}

}  // namespace

Graph narrow_int64(const Graph& graph) {
  Rewriter rewriter(graph);
  Builder& b = rewriter.builder();
  const auto result = [&](Value value, const std::string& name) {
    return value.constant() != nullptr ? b.constant(narrowed(*value.constant(), {{name}, "result"})) : rewriter[value];
  };
  for (const Port& input : graph.inputs())
    rewriter.bind(input.value, b.input(input.name, narrowed(input.value.type())));
  for (const State& state : graph.states()) {
    rewriter.bind(state.current, b.state(state.name, narrowed(state.initial, {{state.name}, "state"})));
  }
  for (const Node* node : graph.nodes()) rewriter.bind(node->outputs, narrowed_node(rewriter, *node));
  for (const Port& output : graph.outputs()) b.output(output.name, result(output.value, output.name));
  for (const State& state : graph.states()) b.update_state(rewriter[state.current], result(state.next, state.name));
  return b.finish();
}

}  // namespace firn::passes
