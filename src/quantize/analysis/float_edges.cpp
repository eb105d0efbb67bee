#include "quantize/analysis/float_edges.h"

#include <algorithm>

#include "ops/build.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

bool has_uneven_parts(const Node& concat, const Statistics& statistics) {
  constexpr float kUnevenRatio = 4;
  const auto width = [&](Value value) { return statistics.values.at(value).extremes().with(0).width(); };
  return std::ranges::any_of(concat.inputs, [&](Value part) {
    return is_float_activation(part) && width(part) * kUnevenRatio < width(concat.output());
  });
}

bool is_next_state(const Graph& graph, Value value) {
  return std::ranges::count(graph.states(), value, &State::next) > 0;
}

/// Also the moves after them.
ValueSet uneven_output_concatenations(const Graph& graph, const Statistics& statistics) {
  ValueSet leaving;  // on its way to an output, and read by nothing that computes
  ValueSet uneven;
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = *graph.nodes()[i];
    const Value result = node.output();
    const bool is_concat = node.op.as<ops::Concat>() != nullptr;
    if (!is_concat && node.op.as<ops::Reshape>() == nullptr && node.op.as<ops::Transpose>() == nullptr) continue;
    const auto leaves = [&](const Node* reader) { return leaving.contains(reader->output()); };
    if (!result.type().is_float() || !std::ranges::all_of(graph.readers(result), leaves) ||
        is_next_state(graph, result)) {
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

}  // namespace

Value scaled_operand(Value value) {
  const Node* node = value.producer();
  if (value.made_by<ops::Reshape>() != nullptr) return node->inputs[0];
  using enum ops::Binary::Kind;
  if (!is_binary(node, add) && !is_binary(node, sub) && !is_binary(node, mul)) return {};
  if (node->inputs[1].constant() != nullptr) return node->inputs[0];
  return node->inputs[0].constant() != nullptr ? node->inputs[1] : Value();
}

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

OutputRow output_row(const Graph& graph, Value output) {
  const auto is_row = [](Value value) { return value.rank() > 0 && value.type().count() == value.size(-1); };
  if (!output.type().is_float() || !is_row(output) || !graph.readers(output).empty() || is_next_state(graph, output))
    return {};
  OutputRow row;
  Value value = output;
  while (const Value operand = scaled_operand(value)) {
    row.scaling.push_back(value);
    if (graph.sole_reader(operand) == nullptr) return row;
    value = operand;
  }
  const auto* dense = value.made_by<ops::Dense>();
  if (dense != nullptr && dense->activation == ops::Activation::none && is_row(value))
    row.linear_layer = value.producer();
  return row;
}

ValueSet float_output_values(const Graph& graph, const Statistics& statistics) {
  ValueSet values = uneven_output_concatenations(graph, statistics);
  for (const Port& port : graph.outputs()) {
    for (const Value value : output_row(graph, port.value).scaling) values.insert(value);
  }
  return values;
}

}  // namespace firn::quantize
