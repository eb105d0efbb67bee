#include "import/tensorflow/evaluate/schedule.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/limits.h"

namespace firn::tensorflow {
namespace {

Diagnostic malformed_loop(const Operation& node, std::string_view what) {
  return error("bad-loop", "a while loop is malformed: {}", what)
      .at(node.origin())
      .help("--inputs and --outputs must name tensors outside loops; if they do, export the graph again");
}

class Scheduler {
 public:
  Scheduler(const Dataflow& graph, std::span<const Ref> roots) : graph_(graph), roots_(roots) {
    schedule_.frames.emplace_back();
    schedule_.frame_of.resize(graph.size());
  }

  Schedule run() {
    const std::vector<NodeId> nodes = needed(graph_, roots_, Edges::all);
    for (const NodeId id : nodes) assign_frame(id);
    for (const Ref root : roots_) {
      if (schedule_.frame_of[root.node] != 0) throw malformed_loop(graph_[root], "an output lies inside it");
    }
    for (const NodeId id : nodes) note_role(id);
    list_nodes();
    for (size_t frame = 1; frame < schedule_.frames.size(); ++frame) put_condition_first(schedule_.frames[frame]);
    return std::move(schedule_);
  }

 private:
  /// The frame in which a node's inputs are.
  [[nodiscard]] size_t input_frame(NodeId id) const {
    std::optional<size_t> frame;
    for (const NodeId input : dependencies_of(graph_[id], Edges::all)) {
      if (graph_[input].op == "NextIteration") {
        if (!loop_merge_inputs(graph_, graph_[id])) throw malformed_loop(graph_[id], "it reads the next step");
      } else if (std::exchange(frame, schedule_.frame_of[input]).value_or(schedule_.frame_of[input]) != *frame) {
        throw malformed_loop(graph_[id], "a node reads from both inside and outside it");
      }
    }
    return frame.value_or(0);
  }

  void assign_frame(NodeId id) {
    const Operation& node = graph_[id];
    size_t frame = input_frame(id);
    if (node.op == "Enter") {
      frame = inner_frame(frame, node);
      schedule_.frames[frame].enters.push_back(id);
    } else if (node.is({"Exit", "NextIteration", "LoopCond"}) && frame == 0) {
      throw malformed_loop(node, "this node is outside it");
    } else if (node.op == "Exit") {
      frame = schedule_.frames[frame].parent;
    }
    schedule_.frame_of[id] = frame;
    if (const auto inputs = loop_merge_inputs(graph_, node)) {
      schedule_.frames[frame].variables.push_back({id, inputs->first, inputs->second});
    }
  }

  size_t inner_frame(size_t parent, const Operation& enter) {
    const std::string name = enter.attributes.text("frame_name");
    const auto [entry, is_new] = inner_frames_.try_emplace({parent, name}, schedule_.frames.size());
    if (is_new) schedule_.frames.push_back({name, parent, schedule_.frames[parent].depth + 1});
    if (schedule_.frames[entry->second].depth > limits::kNesting)
      throw malformed_loop(enter, "it is nested too deeply");
    return entry->second;
  }

  void note_role(NodeId id) {
    const Operation& node = graph_[id];
    Frame& frame = schedule_.frames[schedule_.frame_of[id]];
    if (node.op == "LoopCond" && std::exchange(frame.condition, id))
      throw malformed_loop(node, "it has two conditions");
    if (const auto inputs = loop_merge_inputs(graph_, node);
        inputs && schedule_.frame_of[inputs->second] != schedule_.frame_of[id]) {
      throw malformed_loop(node, "a variable's next value comes from another loop");
    }
    if (node.op != "Exit") return;
    const Operation& gate = graph_[graph_.source_of(node.input(0))];
    std::vector<LoopVariable>& variables = schedule_.frames[schedule_.frame_of[node.input(0).node]].variables;
    const auto variable = is_loop_switch(graph_, gate)
                              ? std::ranges::find(variables, graph_.source_of(gate.input(0)).node, &LoopVariable::merge)
                              : variables.end();
    if (variable == variables.end()) throw malformed_loop(node, "what leaves it is not one of its variables");
    variable->exits.push_back(id);
  }

  /// Seen from outside, a loop is one node that reads all its Enter nodes.
  [[nodiscard]] std::vector<NodeId> dependencies(NodeId id) const {
    std::vector<NodeId> ids = dependencies_of(graph_[id], Edges::all);
    if (graph_[id].op == "Exit") {
      const std::vector<NodeId>& enters = schedule_.left_by(graph_[id]).enters;
      ids.insert(ids.end(), enters.begin(), enters.end());
    }
    return ids;
  }

  void list_nodes() {
    for (const NodeId id : needed(graph_, roots_, [&](NodeId node) { return dependencies(node); })) {
      const Operation& node = graph_[id];
      if (loop_merge_inputs(graph_, node)) continue;
      if (node.op == "Exit" && !first_exits_.try_emplace(&schedule_.left_by(node), id).second) continue;
      const size_t frame = schedule_.frame_of[id];
      schedule_.frames[node.op == "Enter" ? schedule_.frames[frame].parent : frame].nodes.push_back(id);
    }
  }

  void put_condition_first(Frame& frame) const {
    if (!frame.condition) throw malformed_loop(graph_[frame.enters.front()], "it has no condition");
    std::set<NodeId> wanted = {*frame.condition};
    for (auto id = frame.nodes.rbegin(); id != frame.nodes.rend(); ++id) {
      if (!wanted.contains(*id)) continue;
      for (const NodeId input : dependencies(*id)) {
        wanted.insert(graph_[input].op == "Exit" ? first_exits_.at(&schedule_.left_by(graph_[input])) : input);
      }
    }
    const auto body = std::ranges::stable_partition(frame.nodes, [&](NodeId id) { return wanted.contains(id); });
    frame.condition_nodes = frame.nodes.size() - body.size();
  }

  const Dataflow& graph_;
  std::span<const Ref> roots_;
  Schedule schedule_;
  std::map<std::pair<size_t, std::string>, size_t> inner_frames_;
  std::map<const Frame*, NodeId> first_exits_;
};

}  // namespace

Schedule make_schedule(const Dataflow& graph, std::span<const Ref> roots) { return Scheduler(graph, roots).run(); }

bool is_loop_switch(const Dataflow& graph, const Operation& node) {
  return node.op == "Switch" && graph[graph.source_of(node.input(1))].op == "LoopCond";
}

std::optional<std::pair<NodeId, NodeId>> loop_merge_inputs(const Dataflow& graph, const Operation& node) {
  if (node.op != "Merge" || node.inputs.size() != 2) return std::nullopt;
  std::pair inputs(node.inputs[0].node, node.inputs[1].node);
  if (graph[inputs.first].op != "Enter") std::swap(inputs.first, inputs.second);
  if (graph[inputs.first].op != "Enter" || graph[inputs.second].op != "NextIteration") return std::nullopt;
  return inputs;
}

}  // namespace firn::tensorflow
