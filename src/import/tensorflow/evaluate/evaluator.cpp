#include "import/tensorflow/evaluate/evaluator.h"

#include <algorithm>

#include "import/tensorflow/evaluate/loop_runner.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

constexpr int64_t kMostEvaluations = 5 * limits::kNodes;

/// Not a Diagnostic, so that no attempt at a loop takes it for its own failure and tries another way.
struct TooManyEvaluations : std::exception {
  Origin origin;
  explicit TooManyEvaluations(Origin where) : origin(std::move(where)) {}
};

int depth_of(const std::shared_ptr<const Guard>& guard) { return guard ? guard->depth : 0; }

bool passes_input_on(const Operation& node) {
  return node.is({"Identity", "Enter", "NextIteration", "LoopCond", "ReadVariableOp"});
}

/// Whether the IR would compute the node's result in another type, or lose what the node tells the quantizer.
bool folds_inexactly(const Operation& node) {
  return node.op.starts_with("FakeQuant") || (node.is({"Const", "Cast"}) && !is_native(node.output_type(0)));
}

Diagnostic dynamic_branch(const std::string& what) {
  return error("dynamic-control-flow", "which branch is taken depends on the data, and {}", what)
      .note("firn computes both branches of such a conditional, and then selects")
      .help("if a flag decides, fix it with --set NAME=VALUE; else give both branches the same shape");
}

}  // namespace

Evaluator::Evaluator(const Dataflow& graph, std::span<const Ref> roots, Purpose purpose)
    : graph_(graph),
      purpose_(purpose),
      schedule_(make_schedule(graph, roots)),
      outputs_(graph.size()),
      runs_loops_(purpose != Purpose::sketch) {}

bool Evaluator::is_structural(const Operation& node) {
  return passes_input_on(node) || node.is({"Switch", "Merge", "Exit", "NoOp", "Placeholder"}) || is_variable(node);
}

void Evaluator::run() {
  try {
    for (const NodeId id : schedule_.frames.front().nodes) evaluate(id);
  } catch (const TooManyEvaluations& excess) {
    throw error("limit", "following the graph's loops takes over {} operations", with_commas(kMostEvaluations))
        .at(excess.origin)
        .help("check that the loops end, and use shorter sequences");
  }
}

const Evaluator::Outputs& Evaluator::outputs_of(NodeId id) const {
  static const Outputs kAddedLater;
  return id < std::ssize(outputs_) ? outputs_[id] : kAddedLater;
}

const Item& Evaluator::operator[](Ref ref) const {
  const Outputs& outputs = outputs_of(ref.node);
  return ref.port < std::ssize(outputs.items) ? outputs.items[ref.port] : outputs.others;
}

bool Evaluator::is_gated(NodeId id) const {
  return id < std::ssize(outputs_) && (schedule_.frame_of[id] != 0 || (*this)[{id, 0}].guard);
}

Call Evaluator::call_of(NodeId id) const {
  Call call{*builder_, graph_[id], {}, graph_, [this](Ref ref) { return (*this)[ref]; }};
  for (const Ref input : call.node.inputs) call.inputs.push_back((*this)[input]);
  return call;
}

/// Dead if any input is, else unknown, under the innermost of the inputs' guards.
Item Evaluator::status_of(const Call& call) const {
  Item status;
  const auto inherit = [&](const Item& input) {
    if (input.is_dead()) status.state = Item::State::dead;
    if (depth_of(input.guard) > depth_of(status.guard)) status.guard = input.guard;
  };
  for (const Item& input : call.inputs) inherit(input);
  for (const NodeId control : call.node.controls) inherit(outputs_[control].others);
  return status;
}

void Evaluator::evaluate(NodeId id) {
  const Operation& node = graph_[id];
  if (++evaluations_ > kMostEvaluations) throw TooManyEvaluations(node.origin());
  if (node.op == "Exit") return LoopRunner(*this, schedule_.left_by(node)).run();

  builder_->set_origin(node.origin());
  const Call call = call_of(id);
  Outputs outputs{{}, status_of(call)};
  try {
    if (node.op == "Merge") {
      outputs.items = merge_results(call, outputs.others);
    } else if (!outputs.others.is_dead()) {
      outputs.items = node.op == "Switch" ? switch_results(call, outputs.others) : results_of(id, call);
      for (Item& item : outputs.items) {
        if (depth_of(item.guard) < depth_of(outputs.others.guard)) item.guard = outputs.others.guard;
      }
    }
  } catch (Diagnostic& problem) {
    diagnostics_.push_back(problem.at(node.origin()));
  }
  outputs_[id] = std::move(outputs);
}

Items Evaluator::results_of(NodeId id, const Call& call) {
  const Operation& node = call.node;
  if (const auto given = assumed_.find(id); given != assumed_.end()) return {Item::of(given->second)};
  for (const Ref input : node.inputs) {
    const Items& results = outputs_[input.node].items;
    if (!results.empty() && results.front().is_known() && input.port >= std::ssize(results)) {
      throw unsupported_use(fmt::format("output {} of {}", input.port, graph_[input].origin().describe()));
    }
  }
  if (passes_input_on(node)) return {(*this)[node.input(0)]};
  if (!std::ranges::all_of(call.inputs, &Item::is_known)) return {};
  if (purpose_ != Purpose::compile) {
    if (node.op == "Placeholder" || is_variable(node)) {
      return opaque(call, node.attributes.shape("shape"), node.output_type(0));
    }
    // A frozen graph keeps its open sizes, so nothing may be folded from the fixed ones.
    if (is_suppression(node)) return {};
    if (is_random(node)) return opaque(call, call.ints(0, "the shape"), node.output_type(0));
    if (folds_inexactly(node)) {
      return opaque(call, node.inputs.empty() ? node.attributes.tensor("value").shape : call.in(0).shape(),
                    node.output_type(0));
    }
  }
  if (const OperatorRule rule = find_complex_rule(call)) return apply_whole(rule, call);
  if (const OperatorRule rule = find_rule(node.op)) return apply_whole(rule, call);
  const OperatorRule custom = find_rule(graph_, node.op);
  return custom != nullptr ? custom(call).items : Items();
}

/// A value of which only the type is known.
Items Evaluator::opaque(const Call& call, const std::optional<Shape>& shape, DataType type) {
  if (!shape || std::ranges::any_of(*shape, [](int64_t size) { return size < 0; })) return {};
  return {Item::of(builder_->input(call.node.name, {require_ir_type(type), *shape}))};
}

Items Evaluator::switch_results(const Call& call, const Item& status) const {
  const Item& condition = (*this)[call.node.input(1)];
  Items ports(2, call.inputs.front());
  if (is_loop_switch(graph_, call.node)) return ports;
  if (condition.is_known() && (call.in(1).dtype() != DType::boolean || call.in(1).type().count() != 1)) {
    throw invalid_node("the condition must be one boolean");
  }
  if (condition.constant() != nullptr) {
    ports[1 - call.integer(1, "the condition")] = {Item::State::dead};
    return ports;
  }
  for (const bool branch : {false, true}) {
    const int depth = depth_of(status.guard) + 1;
    if (depth > limits::kNesting * limits::kNesting) throw unsupported_use("conditionals that are nested so deeply");
    ports[branch ? 1 : 0].guard = std::make_shared<const Guard>(Guard{status.guard, condition.value, branch, depth});
  }
  return ports;
}

Items Evaluator::merge_results(const Call& call, Item& status) const {
  Items live = call.inputs;
  std::erase_if(live, [](const Item& input) { return input.is_dead(); });
  status = {live.empty() ? Item::State::dead : Item::State::unknown};
  if (live.empty()) return {};
  status.guard = live.front().guard;
  if (live.size() == 1) return live;

  const Guard* first = live[0].guard.get();
  const Guard* second = live[1].guard.get();
  if (live.size() > 2 || first == nullptr || second == nullptr || first->branch == second->branch) {
    throw unsupported_use("a Merge that does not join the two branches of one conditional");
  }
  status.guard = first->outer;
  if (!first->condition || !live[0].is_known() || !live[1].is_known()) return {};
  if (first->condition != second->condition) throw unsupported_use("a Merge of branches of different conditionals");
  const Value if_true = live[first->branch ? 0 : 1].value;
  const Value if_false = live[first->branch ? 1 : 0].value;
  if (!if_true || !if_false) throw dynamic_branch("the branches give lists");
  if (if_true.shape() != if_false.shape()) {
    throw dynamic_branch(fmt::format("one gives the shape {} where the other gives {}", to_string(if_true.shape()),
                                     to_string(if_false.shape())));
  }
  Item chosen = Item::of(ops::select(call.b, ops::reshape(call.b, first->condition, {}), if_true, if_false));
  chosen.guard = status.guard;
  return {chosen};
}

bool Evaluator::failed_since(size_t diagnostic_count) const {
  return std::ranges::any_of(std::span(diagnostics_).subspan(diagnostic_count),
                             [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::error; });
}

void Evaluator::forget_since(size_t diagnostic_count) {
  diagnostics_.erase(diagnostics_.begin() + static_cast<ptrdiff_t>(diagnostic_count), diagnostics_.end());
}

}  // namespace firn::tensorflow
