// Removes dropout in each of TensorFlow's spellings, where u is uniform noise:
//
//     x / keep * floor(keep + u)        x * scale * cast(u >= rate)        select(u >= rate, x * scale, 0)
#include <algorithm>
#include <cmath>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"

namespace firn::tensorflow {
namespace {

struct Dropout {
  NodeId node = 0;
  Ref scaled;
  Ref threshold;
  bool threshold_is_rate = false;  // else it is the probability to keep
};

const Operation& behind(const Dataflow& graph, Ref ref) {
  // Three is enough for an Identity, a Cast and a loop's Enter, and ends on any graph.
  for (int hop = 0; hop < 3; ++hop) {
    ref = graph.source_of(ref);
    if (graph[ref].is({"Cast", "Enter"})) ref = graph[ref].input(0);
  }
  return graph[ref];
}

/// A uniform random node, which may have been stretched as in u * (max - min) + min.
bool is_noise(const Dataflow& graph, Ref ref) {
  const Operation* node = &behind(graph, ref);
  if (node->is({"Add", "AddV2"})) node = &behind(graph, node->input(0));
  if (node->op == "Mul") node = &behind(graph, node->input(0));
  return node->is({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"});
}

std::optional<Dropout> with_mask(const Dataflow& graph, NodeId id, Ref mask, Ref scaled) {
  if (!graph[graph.source_of(scaled)].is({"Mul", "RealDiv", "Div"})) return std::nullopt;
  scaled = graph.source_of(scaled);
  const Operation& node = behind(graph, mask);
  if (node.is({"GreaterEqual", "Greater", "Less", "LessEqual"}) && is_noise(graph, node.input(0))) {
    return Dropout{id, scaled, node.input(1), node.op.starts_with("Greater")};
  }
  if (node.op != "Floor" || !behind(graph, node.input(0)).is({"Add", "AddV2"})) return std::nullopt;
  const Operation& sum = behind(graph, node.input(0));
  for (const size_t side : {1, 0}) {
    if (is_noise(graph, sum.input(side))) return Dropout{id, scaled, sum.input(1 - side)};
  }
  return std::nullopt;
}

std::optional<Dropout> match_dropout(const Dataflow& graph, NodeId id) {
  const Operation& node = graph[id];
  if (!node.is({"Mul", "Select", "SelectV2"})) return std::nullopt;
  const std::optional<Dropout> found = with_mask(graph, id, node.input(0), node.input(1));
  return found || node.op != "Mul" ? found : with_mask(graph, id, node.input(1), node.input(0));
}

std::optional<float> number_at(const Evaluator& facts, Ref ref) {
  const Tensor* tensor = facts[ref].constant();
  return tensor != nullptr && tensor->count() == 1 ? std::optional(tensor->to_floats().front()) : std::nullopt;
}

std::optional<float> keep_probability(const Dropout& dropout, const Evaluator& facts) {
  const std::optional<float> threshold = number_at(facts, dropout.threshold);
  return threshold && dropout.threshold_is_rate ? 1 - *threshold : threshold;
}

/// Sets the placeholder that a dropout's rate comes from to whichever of 0 and 1 keeps everything.
void set_rate(Model& model, const Dropout& dropout, std::set<NodeId>& tried, Diagnostics& diagnostics) {
  const Refs threshold = {dropout.threshold};
  for (const NodeId id : needed(model.graph, threshold, Edges::data)) {
    const Operation& node = model.graph[id];
    if (!node.is({"Placeholder", "PlaceholderWithDefault"}) || node.output_type(0) != DataType::f32) continue;
    if (!tried.insert(id).second) continue;
    for (const int value : {0, 1}) {
      const Tensor setting = constant_for(node, value);
      if (keep_probability(dropout, *facts_about(model, Purpose::sketch, std::pair(id, setting))) != 1) continue;
      diagnostics.add(remark("training-flag", "set \"{}\" to {}, which turns dropout off", node.name, value));
      return fix_value(model, id, setting);
    }
  }
}

bool share_a_placeholder(const Dataflow& graph, Ref a, Ref b) {
  const std::vector<NodeId> behind_a = needed(graph, Refs{a}, Edges::data);
  const std::set<NodeId> known(behind_a.begin(), behind_a.end());
  return std::ranges::any_of(needed(graph, Refs{b}, Edges::data),
                             [&](NodeId id) { return graph[id].op == "Placeholder" && known.contains(id); });
}

/// The tensor that the dropout was applied to; nothing if the scale or the rate shows this to be some other use of
/// noise.
std::optional<Ref> undropped(const Dataflow& graph, const Dropout& dropout, const Evaluator& facts) {
  const Operation& scaled = graph[dropout.scaled];
  const bool factor_is_first =
      scaled.op == "Mul" && !number_at(facts, scaled.input(1)) && number_at(facts, scaled.input(0));
  const std::optional<float> factor = number_at(facts, scaled.input(factor_is_first ? 0 : 1));
  const Ref input = scaled.input(factor_is_first ? 1 : 0);
  if (const std::optional<float> keep = keep_probability(dropout, facts)) {
    constexpr float kTolerance = 1e-2F;  // float16 holds the factor to about this
    if (!factor || !(std::abs((scaled.op == "Mul" ? *keep * *factor : *keep / *factor) - 1) < kTolerance))
      return std::nullopt;
  } else if (share_a_placeholder(graph, dropout.threshold, input)) {
    return std::nullopt;  // a gate that the data opens, such as a stochastic neuron
  }
  return input;
}

}  // namespace

void remove_dropout(Model& model, Diagnostics& diagnostics) {
  std::vector<Dropout> dropouts;
  for (const NodeId id : model.nodes(Edges::data)) {
    if (const std::optional<Dropout> dropout = match_dropout(model.graph, id)) dropouts.push_back(*dropout);
  }
  if (dropouts.empty()) return;
  auto facts = facts_about(model, Purpose::sketch);
  std::erase_if(dropouts, [&](const Dropout& dropout) { return facts->is_dead(dropout.node); });

  std::set<NodeId> tried;
  for (const Dropout& dropout : dropouts) set_rate(model, dropout, tried, diagnostics);
  if (!tried.empty()) facts = facts_about(model, Purpose::sketch);

  for (const Dropout& dropout : dropouts) {
    const std::optional<Ref> input = undropped(model.graph, dropout, *facts);
    if (!input) continue;
    Operation& node = model.graph[dropout.node];
    if (keep_probability(dropout, *facts) != 1) {
      diagnostics.add(remark("training-flag", "removed a dropout that no flag turns off").at(node.origin()));
    }
    node.become_identity(*input, node.output_type(0));
  }
}

}  // namespace firn::tensorflow
