#include <algorithm>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"
#include "import/tensorflow/freezing/stored_variables.h"

namespace firn::tensorflow {
namespace {

bool is_assignment(const Operation& node) {
  return node.is(
      {"Assign", "AssignAdd", "AssignSub", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"});
}

bool is_partial_assignment(const Operation& node) {
  return node.op.starts_with("ResourceScatter") || node.op.ends_with("StridedSliceAssign") ||
         node.is({"ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterNdUpdate"});
}

/// Whether an assignment collects statistics for training, which inference must not go on doing.
bool tracks_statistics(const Dataflow& graph, const Operation& assignment) {
  const Operation& value = graph[graph.source_of(assignment.input(1))];
  if (is_batch_norm(value)) return true;
  // variable -= (variable - sample) * (1 - decay)
  const auto is_difference = [&](Ref factor) { return graph[graph.source_of(factor)].op == "Sub"; };
  return assignment.op.starts_with("AssignSub") &&
         (assignment.name.find("Moving") != std::string::npos ||
          (value.op == "Mul" && std::ranges::any_of(value.inputs, is_difference)));
}

class VariableFreezer {
 public:
  explicit VariableFreezer(Model& model)
      : model_(model), graph_(model.graph), nodes_(model.nodes()), facts_(facts_about(model, Purpose::sketch)) {}

  /// Rewrites the nodes that use variables as if each variable were a plain tensor.
  void treat_as_values() {
    for (const NodeId id : nodes_) trace(id);
    for (const auto& [variable, assignments] : assignments_) redirect_reads(variable, assignments);
    for (const NodeId id : nodes_) rewrite(id);
  }

  /// The variables that the outputs read. Lists those that are also assigned as the model's states.
  std::set<NodeId> find_read() {
    std::set<NodeId> read;
    for (size_t known = SIZE_MAX; known != model_.states.size();) {
      known = model_.states.size();
      for (const NodeId id : model_.nodes(Edges::data)) {
        if (!is_variable(graph_[id]) || !read.insert(id).second) continue;
        if (const auto problem = refusals_.find(id); problem != refusals_.end()) throw Diagnostic(problem->second);
        if (latest_.contains(id)) model_.states.push_back({id, {}, {latest_[id], 0}});
      }
    }
    return read;
  }

 private:
  [[nodiscard]] std::optional<NodeId> variable_at(Ref ref) const {
    const auto found = holds_.find(ref.node);
    return found != holds_.end() ? std::optional(found->second) : std::nullopt;
  }

  void trace(NodeId id) {
    const Operation& node = graph_[id];
    if (is_variable(node)) holds_[id] = id;
    const std::optional<NodeId> variable = node.inputs.empty() ? std::nullopt : variable_at(node.inputs.front());
    if (!variable) return;
    uses_[id] = *variable;
    if (node.is({"Identity", "Switch", "Enter"})) holds_[id] = *variable;
    if (model_.fixed_variables.contains(*variable)) return;
    const bool assigns = is_assignment(node) && !tracks_statistics(graph_, node);
    if (is_partial_assignment(node) || (assigns && facts_->is_gated(id))) {
      refusals_.emplace(*variable, error("bad-state", "the variable \"{}\" is assigned {}", graph_[*variable].name,
                                         assigns ? "inside a loop or a conditional" : "in part")
                                       .at(node.origin())
                                       .help("compute its whole new value first, and assign that once"));
    } else if (assigns) {
      assignments_[*variable].push_back(id);
    }
  }

  /// A read that waits for an assignment, directly or not, sees the assigned value.
  void redirect_reads(NodeId variable, const std::vector<NodeId>& assignments) {
    std::map<NodeId, size_t> seen;  // by node: how many of the assignments come before it
    for (const NodeId id : nodes_) {
      size_t count = 0;
      for (const NodeId input : dependencies_of(graph_[id], Edges::all)) count = std::max(count, seen[input]);
      Operation& node = graph_[id];
      for (size_t k = is_assignment(node) ? 1 : 0; count > 0 && node.op != "Identity" && k < node.inputs.size(); ++k) {
        Ref& input = node.inputs[k];
        if (variable_at(input) == variable && !facts_->is_gated(input.node)) input = {assignments[count - 1], 0};
      }
      const auto own = std::ranges::find(assignments, id);
      seen[id] = own != assignments.end() ? own - assignments.begin() + 1 : count;
    }
    for (const NodeId id : assignments) {
      const DataType type = graph_[variable].output_type(0);
      Operation& node = graph_[id];
      const Ref before = {latest_.contains(variable) ? latest_[variable] : variable, 0};
      if (node.is({"Assign", "AssignVariableOp"})) {
        node.become_identity(node.input(1), type);
      } else {
        node = {node.name, node.op.starts_with("AssignAdd") ? "Add" : "Sub", {before, node.input(1)}, typed(type)};
      }
      latest_[variable] = id;
    }
  }

  void rewrite(NodeId id) {
    Operation& node = graph_[id];
    if (holds_.contains(id) && !is_variable(node)) node.attributes.set_type("T", graph_[holds_[id]].output_type(0));
    if (!uses_.contains(id)) return;
    const DataType type = graph_[uses_[id]].output_type(0);
    if (node.op == "ReadVariableOp" || is_assignment(node)) {
      node.become_identity(node.input(0), type);
    } else if (node.op == "VariableShape") {
      node.op = "Shape";
      node.attributes.set_type("T", type);
    } else if (node.is({"ResourceGather", "ResourceGatherNd"}) && node.attributes.integer("batch_dims") == 0) {
      node.op.erase(0, std::string_view("Resource").size());
      node.attributes = Attributes().set_type("Tparams", type).set_type("Tindices", node.attributes.type("Tindices"));
    }
  }

  Model& model_;
  Dataflow& graph_;
  std::vector<NodeId> nodes_;
  std::unique_ptr<Evaluator> facts_;
  std::map<NodeId, NodeId> holds_;                     // by node: the variable whose handle it passes on
  std::map<NodeId, NodeId> uses_;                      // by node: the variable that is its first input
  std::map<NodeId, std::vector<NodeId>> assignments_;  // by variable, in order
  std::map<NodeId, NodeId> latest_;                    // by variable: its value after all of those
  std::map<NodeId, Diagnostic> refusals_;              // by variable: faults if it turns out to be read
};

}  // namespace

void freeze_variables(Model& model, const ImportOptions& options, Diagnostics& diagnostics) {
  VariableFreezer freezer(model);
  freezer.treat_as_values();
  for (const auto& [id, value] : model.fixed_variables) model.graph[id].become_constant(to_raw(value));
  const std::set<NodeId> variables = freezer.find_read();
  if (variables.empty()) return;

  StoredVariables stored(model, options, variables.size());
  model.checkpoint_bytes = stored.bytes();
  std::set<std::string> missing_files;
  for (const NodeId id : variables) {
    try {
      RawTensor value = stored.read(id);
      const auto state = std::ranges::find(model.states, id, &StateVariable::variable);
      if (state == model.states.end()) {
        model.graph[id].become_constant(value);
      } else {
        model.graph[id].attributes.set_shape("shape", value.shape);
        state->initial = std::move(value);
      }
    } catch (Diagnostic& problem) {
      if (problem.code != "missing-shard" || missing_files.insert(problem.file).second) diagnostics.add(problem);
    }
  }
}

}  // namespace firn::tensorflow
