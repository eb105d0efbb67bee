#include "quantize/cycles.h"

#include "ir/builder.h"
#include "ir/loop.h"
#include "ops/movement.h"

namespace firn::quantize {
namespace {

Graph expansion_of(const Node& composite) {
  Builder builder;
  Values inputs;
  for (const Value input : composite.inputs) {
    const std::string name = std::to_string(inputs.size());
    inputs.push_back(input.constant() != nullptr ? builder.constant(*input.constant())
                                                 : builder.input(name, input.type()));
  }
  const Values results = composite.op.expand(builder, inputs, types_of(composite.outputs));
  for (size_t k = 0; k < results.size(); ++k) builder.output(std::to_string(k), results[k]);
  return builder.finish();
}

}  // namespace

int64_t cycles_of(const Node& node, const Device& device) {
  if (node.op.as<ops::Reshape>() != nullptr) return 0;
  if (const Loop* loop = node.op.as<Loop>()) return loop->steps * cycles_of(loop->body, device);
  if (const std::optional<int64_t> known = device.cycles ? device.cycles(node) : std::nullopt) return *known;
  if (node.op.is_composite()) return cycles_of(expansion_of(node), device);
  return (node.macs() + 4 * node.output().type().count()) * size_of(node.output().dtype());
}

int64_t cycles_of(const Graph& graph, const Device& device) {
  int64_t sum = 0;
  for (const Node* node : graph.nodes()) sum += cycles_of(*node, device);
  return sum;
}

}  // namespace firn::quantize
