#include "import/tensorflow/evaluate/support_check.h"

#include <algorithm>
#include <map>
#include <set>

#include "custom/registry.h"
#include "import/tensorflow/evaluate/evaluator.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

std::string advice_on(const Operation& node) {
  if (node.op.starts_with("Iterator") || node.op.find("Queue") != std::string::npos || node.op.ends_with("Dataset")) {
    return "this is the input pipeline; cut it off with --inputs, naming the tensor that the network reads";
  }
  if (node.op == "DecodeWav") {
    const int64_t samples = node.attributes.integer("desired_samples", -1);
    return fmt::format(
        "start at the samples, and state their rate: --inputs {0},{0}:1 --shape {0}={1}x{2} --set {0}:1=16000",
        node.name, samples > 0 ? samples : 16000, std::max<int64_t>(node.attributes.integer("desired_channels", 1), 1));
  }
  if (node.is({"DecodeJpeg", "DecodePng", "ParseExample", "ParseExampleV2"})) {
    return "do this preprocessing in the firmware, and start the graph after it with --inputs and --shape";
  }
  // Keras names the nodes of its augmentation layers after them: random_flip, random_rotation and so on.
  const bool is_in_random_scope = node.name.find("/random_") < node.name.rfind('/');
  if (is_in_random_scope && (!is_random(node) || node.op.starts_with("Stateless"))) {
    return "model.export() leaves Keras's augmentation layers on; give firn the .keras file, or export a function "
           "that calls the model with training=False";
  }
  if (is_random(node))
    return "inference must be deterministic; if a flag turns this off, give it with --set NAME=VALUE";
  return "leave it out with --inputs or --outputs, or define it as a custom operator with `firn op new` and --ops";
}

/// The rule for Bitcast gives the sign bit alone.
void add_misread_bits(const Dataflow& graph, const std::vector<NodeId>& nodes, std::vector<Diagnostic>& problems) {
  std::set<NodeId> masked;
  std::set<NodeId> misread;
  for (const NodeId id : nodes) {
    for (const Ref input : graph[id].inputs) (graph[id].op == "BitwiseAnd" ? masked : misread).insert(input.node);
  }
  for (const NodeId id : nodes) {
    if (graph[id].op != "Bitcast" || (masked.contains(id) && !misread.contains(id))) continue;
    problems.push_back(unsupported_use("a Bitcast, except to read the sign").at(graph[id].origin()));
  }
}

}  // namespace

std::vector<Diagnostic> unsupported_operators(const Dataflow& graph, const std::vector<NodeId>& nodes) {
  std::map<std::string, std::vector<NodeId>> users;
  for (const NodeId id : nodes) {
    if (!Evaluator::is_structural(graph[id]) && find_rule(graph, graph[id].op) == nullptr)
      users[graph[id].op].push_back(id);
  }
  std::vector<Diagnostic> problems;
  for (const auto& [op, ids] : users) {
    if (std::ssize(problems) == limits::kErrors) break;
    const Operation& first = graph[ids.front()];
    // None of TensorFlow's own operators has these characters inside its name.
    if (op.find_first_of("_>", 1) != std::string::npos) {
      problems.push_back(custom::undefined_operator(graph.custom_ops, op).at(first.origin()));
      continue;
    }
    Diagnostic problem = error("unsupported-op", "firn cannot compile the operator {}", op).at(first.origin());
    if (ids.size() > 1)
      problem.note(fmt::format("{} nodes use it; the last is \"{}\"", ids.size(), graph[ids.back()].name));
    problems.push_back(problem.help(advice_on(first)));
  }
  add_misread_bits(graph, nodes, problems);
  return problems;
}

}  // namespace firn::tensorflow
