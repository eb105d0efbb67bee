#include "emit/onnx/channels_first.h"

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::onnx {

using passes::permuted;
using passes::to_channels_first;
using passes::to_channels_last;

Tensor transposed(const Tensor& tensor, const Axes& permutation) {
  const ops::Transpose op{permutation};
  Tensor result(op.infer({&tensor.type(), 1}));
  op.evaluate({&tensor, 1}, result);
  return result;
}

std::string ChannelsFirst::attributes() const { return fmt::format("{} {}", op.name(), op.attributes()); }

Type ChannelsFirst::infer(Types inputs) const {
  std::vector<Type> types(inputs.begin(), inputs.end());
  types[0].shape = permuted(types[0].shape, to_channels_last());
  const Type result = op.infer(types).front();
  return result.with_shape(permuted(result.shape, to_channels_first()));
}

void ChannelsFirst::evaluate(Tensors inputs, Tensor& output) const {
  std::vector<Tensor> tensors(inputs.begin(), inputs.end());
  tensors[0] = transposed(tensors[0], to_channels_last());
  Tensor result(output.type().with_shape(permuted(output.shape(), to_channels_last())));
  op.evaluate(tensors, {&result, 1});
  output = transposed(result, to_channels_first());
}

Graph with_channels_first(const Graph& graph) {
  return passes::sink_transposes(rewrite(graph, [](Rewriter& rewriter, const Node& node) -> passes::Replacement {
    if (!passes::has_reach(node.op, Reach::image)) return std::nullopt;
    Builder& b = rewriter.builder();
    Values inputs = rewriter[node.inputs];
    inputs[0] = ops::transpose(b, inputs[0], to_channels_first());
    return Values{ops::transpose(b, b.add(ChannelsFirst{node.op}, inputs), to_channels_last())};
  }));
}

}  // namespace firn::onnx
