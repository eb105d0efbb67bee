// clamp(layer(x)) -> layer(x) with an activation.
#include <algorithm>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// A quantized clamp may rescale, and may round its bounds differently; so compare the two on every value.
bool limits_alike(const Node& clamp, ops::Activation activation) {
  const Type& type = clamp.output().type();
  if (!type.is_quantized()) return type.is_float();
  if (type != clamp.inputs[0].type() || size_of(type.dtype) > 2) return false;
  const Tensor inputs = all_values(type.element());
  const auto [low, high] = ops::stored_bounds(activation, type);
  std::vector<int64_t> limited = inputs.to_ints();
  for (int64_t& value : limited) value = std::min<int64_t>(std::max<int64_t>(value, low), high);
  return evaluate_on(clamp, {inputs}, inputs.shape()).to_ints() == limited;
}

Replacement fuse_clamp(Rewriter& rewriter, const Node& node) {
  const auto* clamp = node.op.as<ops::Clamp>();
  if (clamp == nullptr || rewriter.source().sole_reader(node.inputs[0]) == nullptr) return std::nullopt;
  const Node* layer = rewriter[node.inputs[0]].producer();
  if (layer == nullptr || activation_of(layer->op) != ops::Activation::none) return std::nullopt;
  for (const ops::Activation activation : {ops::Activation::relu, ops::Activation::relu6, ops::Activation::relu1}) {
    if (ops::real_bounds(activation) != std::pair(clamp->low, clamp->high) || !limits_alike(node, activation)) continue;
    set_fused_origin(rewriter.builder(), *layer, node);
    return rewriter.builder().add_like(*layer, layer->op.with(activation), layer->inputs);
  }
  return std::nullopt;
}

}  // namespace

Graph fuse_activations(const Graph& graph) { return rewrite(graph, fuse_clamp); }

}  // namespace firn::passes
