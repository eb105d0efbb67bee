#include "quantize/graphs.h"

#include <algorithm>

#include "ir/loop.h"
#include "quantize/nodes.h"

namespace firn::quantize {

bool has_float_layers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    const Loop* loop = node->op.as<Loop>();
    return loop != nullptr ? has_float_layers(loop->body) : is_weighted(*node) && node->output().type().is_float();
  });
}

std::vector<std::pair<Value, Value>> same_in_loop(const Node& node) {
  const Loop* loop = node.op.as<Loop>();
  if (loop == nullptr) return {};
  const std::vector<Port>& inputs = loop->body.inputs();
  const std::vector<Port>& outputs = loop->body.outputs();
  std::vector<std::pair<Value, Value>> pairs;
  for (size_t i = 0; i < inputs.size(); ++i) pairs.emplace_back(node.inputs[i], inputs[i].value);
  for (size_t i = 0; i < outputs.size(); ++i) pairs.emplace_back(node.outputs[i], outputs[i].value);
  for (size_t i = 0; i < loop->carried; ++i) pairs.emplace_back(inputs[i].value, outputs[i].value);
  std::erase_if(pairs,
                [](const auto& pair) { return !is_float_activation(pair.first) || !is_float_activation(pair.second); });
  return pairs;
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  for (const Node* node : graph.nodes()) {
    if (const Loop* loop = node->op.as<Loop>()) for_each_graph(loop->body, visit);
  }
  visit(graph);
}

}  // namespace firn::quantize
