#include "quantize/analysis/float_edges.h"

#include <algorithm>

#include "ops/movement.h"
#include "quantize/roles.h"

namespace firn::quantize {
namespace {

bool has_uneven_parts(const Node& concat, const Statistics& statistics) {
  constexpr float kUnevenRatio = 4;
  const auto width = [&](Value value) { return statistics.values.at(value).extremes().with(0).width(); };
  return std::ranges::any_of(concat.inputs, [&](Value part) {
    return is_float_activation(part) && width(part) * kUnevenRatio < width(concat.output());
  });
}

}  // namespace

std::vector<const Node*> input_preparation(const Graph& graph) {
  ValueSet prepared;
  for (const Port& input : graph.inputs()) {
    if (input.value.type().is_float()) prepared.insert(input.value);
  }
  const auto is_at_hand = [&](Value value) { return value.constant() != nullptr || prepared.contains(value); };
  std::vector<const Node*> nodes;
  for (const Node* node : graph.nodes()) {
    if (!is_elementwise(*node) && node->op.as<ops::Reshape>() == nullptr) continue;
    if (!std::ranges::all_of(node->inputs, is_at_hand)) continue;
    nodes.push_back(node);
    prepared.insert(node->output());
  }
  if (std::ranges::none_of(nodes, [](const Node* node) { return is_elementwise(*node); })) return {};
  return nodes;
}

ValueSet uneven_output_concatenations(const Graph& graph, const Statistics& statistics) {
  ValueSet leaving;  // on its way to an output, and read by nothing that computes
  ValueSet uneven;
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = *graph.nodes()[i];
    const Value result = node.output();
    const bool is_concat = node.op.as<ops::Concat>() != nullptr;
    if (!is_concat && node.op.as<ops::Reshape>() == nullptr && node.op.as<ops::Transpose>() == nullptr) continue;
    const auto leaves = [&](const Node* reader) { return leaving.contains(reader->output()); };
    const auto is_next_state = [&](const State& state) { return state.next == result; };
    if (!result.type().is_float() || !std::ranges::all_of(graph.readers(result), leaves) ||
        std::ranges::any_of(graph.states(), is_next_state)) {
      continue;
    }
    leaving.insert(result);
    if (is_concat && has_uneven_parts(node, statistics)) uneven.insert(result);
  }
  // A concatenation that takes in a float one must not round it again.
  for (const Node* node : graph.nodes()) {
    const auto is_uneven = [&](Value input) { return uneven.contains(input); };
    if (std::ranges::any_of(node->inputs, is_uneven)) uneven.insert(node->output());
  }
  return uneven;
}

}  // namespace firn::quantize
