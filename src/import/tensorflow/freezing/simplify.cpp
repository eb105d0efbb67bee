#include <algorithm>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

/// A loop's Switch, and the Merge of the variable that it passes on.
struct LoopGate {
  NodeId fork;
  NodeId merge;
  NodeId enter;
  NodeId next;
  bool is_invariant;
};

std::optional<LoopGate> loop_gate(const Dataflow& graph, NodeId id) {
  if (!is_loop_switch(graph, graph[id])) return std::nullopt;
  const NodeId merge = graph.source_of(graph[id].input(0)).node;
  const auto inputs = loop_merge_inputs(graph, graph[merge]);
  if (!inputs) return std::nullopt;
  const auto [enter, next] = *inputs;
  return LoopGate{id, merge, enter, next, graph.source_of(graph[next].input(0)) == Ref{id, 1}};
}

/// Returns whether it hoisted any: that may show a variable of the loop around it to be invariant too.
bool hoist_once(Model& model) {
  Dataflow& graph = model.graph;
  const std::vector<NodeId> nodes = model.nodes();
  const auto loop_of = [&](const LoopGate& gate) { return graph.source_of(graph[gate.fork].input(1)).node; };
  std::map<NodeId, LoopGate> changing;   // one for each loop
  std::map<NodeId, LoopGate> invariant;  // by Switch
  for (const NodeId id : nodes) {
    const std::optional<LoopGate> gate = loop_gate(graph, id);
    if (gate && gate->is_invariant) invariant.emplace(id, *gate);
    if (gate && !gate->is_invariant) changing.emplace(loop_of(*gate), *gate);
  }
  std::erase_if(invariant, [&](const auto& entry) { return !changing.contains(loop_of(entry.second)); });
  for (const NodeId id : nodes) {
    if (graph[id].op != "Exit") continue;
    const auto gate = invariant.find(graph.source_of(graph[id].input(0)).node);
    if (gate != invariant.end())
      graph[id].become_identity(graph[gate->second.enter].input(0), graph[id].output_type(0));
  }
  std::map<NodeId, NodeId> pivots;  // by loop: a node that runs only if there is another step
  for (const auto& [fork, gate] : invariant) {
    const NodeId other = changing.at(loop_of(gate)).fork;
    // The step still waits for the same effects.
    std::ranges::copy(graph[gate.next].controls, std::back_inserter(graph[changing.at(loop_of(gate)).next].controls));
    const auto [pivot, is_new] = pivots.try_emplace(other, graph.size());
    if (is_new) graph.add({graph[other].name + "/step", "Identity", {{other, 1}}, typed(graph[other].output_type(0))});
    const DataType type = graph[fork].output_type(0);
    graph[gate.enter].attributes.set_flag("is_constant", true);
    graph[gate.merge].become_identity({gate.enter, 0}, type);
    graph[fork].become_identity({gate.enter, 0}, type);
    graph[fork].controls = {pivot->second};
  }
  model.redirect([&](Ref ref) { return invariant.contains(ref.node) ? Ref{ref.node, 0} : ref; });
  return !invariant.empty();
}

/// A Select whose other operand broadcasts the chosen one cannot simply go.
bool keeps_shape(const Dataflow& graph, NodeId id, Ref chosen, const Evaluator& facts) {
  const Value result = facts[{id, 0}].value;
  return graph[id].op != "SelectV2" || (result && result.shape() == facts[chosen].value.shape());
}

}  // namespace

std::unique_ptr<Evaluator> facts_about(const Model& model, Purpose purpose,
                                       const std::optional<std::pair<NodeId, Tensor>>& supposed) {
  auto facts = std::make_unique<Evaluator>(model.graph, model.roots(), purpose);
  for (const auto& [id, value] : model.fixed_variables) facts->assume(id, facts->builder().constant(value));
  if (supposed) facts->assume(supposed->first, facts->builder().constant(supposed->second));
  facts->run();
  return facts;
}

void hoist_invariants(Model& model) {
  make_schedule(model.graph, model.roots());  // refuses malformed and too deeply nested loops
  for (int64_t round = 0; round < limits::kNesting; ++round) {
    if (!hoist_once(model)) return;
  }
}

std::optional<Ref> chosen_input(const Dataflow& graph, NodeId id, const Evaluator& facts) {
  const Operation& node = graph[id];
  if (node.is({"Select", "SelectV2"})) {
    const Tensor* condition = facts[node.input(0)].constant();
    if (condition == nullptr || condition->count() != 1) return std::nullopt;
    return node.input(condition->to_ints().front() != 0 ? 1 : 2);
  }
  if (node.op != "Merge" || loop_merge_inputs(graph, node)) return std::nullopt;
  Refs live = node.inputs;
  std::erase_if(live, [&](Ref input) { return facts[input].is_dead(); });
  return live.size() == 1 ? std::optional(live.front()) : std::nullopt;
}

void resolve_branches(Model& model) {
  Dataflow& graph = model.graph;
  const auto facts = facts_about(model, Purpose::sketch);
  for (const Endpoint& output : model.outputs) {
    if (!(*facts)[output.ref].is_dead()) continue;
    throw error("dead-output", "the output \"{}\" lies in a branch that inference does not take", output.name)
        .help("choose a tensor after the conditional");
  }
  std::set<NodeId> switches;
  for (const NodeId id : model.nodes()) {
    Operation& node = graph[id];
    if (facts->is_dead(id)) continue;
    if (node.op == "Switch" && ((*facts)[{id, 0}].is_dead() || (*facts)[{id, 1}].is_dead())) {
      if (facts->is_gated(node.input(1).node)) node.controls.push_back(node.input(1).node);
      node.become_identity(node.input(0), node.output_type(0));
      switches.insert(id);
    } else if (const std::optional<Ref> chosen = chosen_input(graph, id, *facts)) {
      if (node.op == "Merge") node.controls.clear();
      if (keeps_shape(graph, id, *chosen, *facts)) node.become_identity(*chosen, node.output_type(0));
    }
  }
  model.redirect([&](Ref ref) { return switches.contains(ref.node) ? Ref{ref.node, 0} : ref; });
}

void drop_control_inputs(Model& model) {
  Dataflow& graph = model.graph;
  const auto facts = facts_about(model, Purpose::sketch);
  // To wait for an assertion or the like, a node waits for one of the plain nodes that lead to it.
  std::vector<std::optional<NodeId>> stand_in(graph.size());
  // Whether a node runs only when its step or branch does. A value that enters a loop is there at every test too.
  std::vector<bool> is_held(graph.size());
  for (const NodeId id : model.nodes()) {
    Operation& node = graph[id];
    std::set<NodeId> gates;
    for (const NodeId control : node.controls) {
      if (stand_in[control]) gates.insert(*stand_in[control]);
    }
    const auto held_input = std::ranges::find_if(node.inputs, [&](Ref input) { return is_held[input.node]; });
    const bool has_held_input = held_input != node.inputs.end();
    if (facts->is_gated(id)) {
      is_held[id] = node.is({"Switch", "Merge"}) || (node.op != "Enter" && (has_held_input || !gates.empty()));
      if (node.is({"Identity", "Switch", "Merge", "Enter"})) {
        stand_in[id] = id;
      } else if (has_held_input) {
        stand_in[id] = stand_in[held_input->node];
      } else {
        stand_in[id] = gates.empty() ? stand_in[node.input(0).node] : *gates.begin();
      }
    }
    node.controls.assign(gates.begin(), gates.end());
    if (has_held_input) node.controls.clear();
  }
  bypass_identities(model);
}

void bypass_identities(Model& model) {
  Dataflow& graph = model.graph;
  for (const NodeId id : model.nodes()) {
    for (Ref& input : graph[id].inputs) {
      if (graph[input].op == "Identity" && graph[input].controls.empty() && input.port == 0)
        input = graph[input].input(0);
    }
  }
}

void fold_constants(Model& model) {
  Dataflow& graph = model.graph;
  const auto facts = facts_about(model, Purpose::freeze);
  std::map<Ref, Ref> folded;
  const auto fold = [&](Ref ref) {
    const Tensor* value = (*facts)[ref].constant();
    if (value == nullptr || graph[ref].op == "Const" || facts->is_gated(ref.node)) return ref;
    if (is_complex(graph[ref].output_type(ref.port))) return ref;
    if (!folded.contains(ref)) folded[ref] = graph.add_constant(graph[ref].name, to_raw(*value));
    return folded[ref];
  };
  // From the outputs backward, so that only the last constant of each chain is stored.
  model.redirect_roots(fold);
  const NodeId first_new = graph.size();
  needed(graph, model.roots(), [&](NodeId id) {
    for (Ref& input : graph[id].inputs) input = fold(input);
    std::vector<NodeId> ids = dependencies_of(graph[id], Edges::all);
    std::erase_if(ids, [&](NodeId input) { return input >= first_new; });
    return ids;
  });
}

}  // namespace firn::tensorflow
