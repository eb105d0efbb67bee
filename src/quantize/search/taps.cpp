#include "quantize/search/taps.h"

#include <algorithm>

#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/softmax.h"
#include "quantize/nodes.h"
#include "quantize/value_map.h"

namespace firn::quantize {
namespace {

/// What the decisions between the last weighted layers and `output` read.
Values decided_from(Value output) {
  Values operands;
  ValueSet seen;
  for (Values pending{output}; !pending.empty();) {
    const Node* node = pending.back().producer();
    pending.pop_back();
    if (node == nullptr || is_weighted(*node) || !seen.insert(node->output()).second) continue;
    // A comparison on the way to real numbers is part of some function, as in where(x > 0, x, 0).
    const bool decides = !std::ranges::all_of(node->outputs, is_real) && node->op.as<Loop>() == nullptr &&
                         (!is_elementwise(*node) || !is_real(output));
    for (const Value input : node->inputs)
      (decides && is_float_activation(input) ? operands : pending).push_back(input);
  }
  return operands;
}

/// Class scores are measured at their softmax, where each row lies along the last axis.
Value before_moves(Value value) {
  Value source = value;
  while (source.producer() != nullptr && only_moves(*source.producer())) source = source.producer()->inputs[0];
  return source.made_by<ops::Softmax>() != nullptr && source.type().count() == value.type().count() ? source : value;
}

}  // namespace

Tapped with_taps(const Graph& graph) {
  Values outputs = values_of(graph.outputs());
  std::vector<Tap> taps;
  for (size_t k = 0; k < graph.outputs().size(); ++k) {
    Values measured = decided_from(outputs[k]);
    if (measured.empty() && is_real(outputs[k])) measured = {outputs[k]};
    for (const Value value : measured) {
      const auto index = static_cast<size_t>(std::ranges::find(outputs, before_moves(value)) - outputs.begin());
      if (index == outputs.size()) outputs.push_back(before_moves(value));
      if (std::ranges::count(taps, index, &Tap::measured) == 0) taps.push_back({index, k});
    }
  }
  if (outputs.size() == graph.outputs().size()) return {graph, taps};

  Rewriter rewriter(graph);
  rewriter.copy_inputs();
  rewriter.copy_states();
  for (const Node* node : graph.nodes()) rewriter.copy(*node);
  rewriter.copy_outputs();
  for (size_t k = graph.outputs().size(); k < outputs.size(); ++k) {
    rewriter.builder().output(fmt::format("tap {}", k), rewriter[outputs[k]]);
  }
  rewriter.copy_state_updates();
  return {rewriter.builder().finish(), taps};
}

}  // namespace firn::quantize
