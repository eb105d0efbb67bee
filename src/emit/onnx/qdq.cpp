#include "emit/onnx/qdq.h"

#include <algorithm>

#include "ir/loop.h"
#include "passes/match.h"

namespace firn::onnx {
namespace {

void require_eight_bits(const Node& node, Value value) {
  if (value.constant() != nullptr || !value.type().is_quantized()) return;
  if (size_of(value.dtype()) == 1 && !value.quant().per_axis()) return;
  throw error("unsupported-output", "in ONNX, firn writes only float and 8-bit activations, not {}",
              to_string(value.type()))
      .at(node.origin)
      .help("write a .tflite instead, or convert the float model without --calibrate");
}

/// A layer's bias is in units of input scale x filter scale, whatever its own type says.
Tensor real_bias(const Node& layer) {
  std::vector<float> values = layer.inputs[2].constant()->to_floats();
  for (int64_t channel = 0; channel < std::ssize(values); ++channel) {
    values[channel] *= layer.inputs[0].quant().scale() * layer.inputs[1].quant().scale(channel);
  }
  return Tensor::from_floats(layer.inputs[2].shape(), values);
}

passes::Replacement in_floats(Rewriter& rewriter, const Node& node) {
  for (const Value input : node.inputs) require_eight_bits(node, input);
  for (const Value output : node.outputs) require_eight_bits(node, output);
  const auto is_quantized = [](Value value) { return value.type().is_quantized(); };
  if (std::ranges::none_of(node.inputs, is_quantized) || passes::is_any<Loop, ops::Cast>(node.op)) return std::nullopt;

  Builder& b = rewriter.builder();
  Values inputs = rewriter[node.inputs];
  if (passes::is_any<ops::Lookup>(node.op)) {
    return Values{ops::gather(b, inputs[1], ops::add(b, ops::cast(b, inputs[0], DType::i32), 128.0), 0)};
  }
  if (passes::is_any<ops::Conv, ops::DepthwiseConv, ops::TransposeConv, ops::Dense>(node.op)) {
    inputs[2] = b.constant(real_bias(node));
  }
  for (Value& input : inputs) input = is_quantized(input) ? ops::convert(b, input, {}) : input;
  Values results = passes::is_any<ops::Convert>(node.op) ? inputs : b.add_many(node.op, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_quantized(node.outputs[i])) results[i] = ops::convert(b, results[i], node.outputs[i].type().element());
  }
  return results;
}

}  // namespace

Graph with_float_operators(const Graph& graph) { return rewrite(graph, in_floats); }

}  // namespace firn::onnx
