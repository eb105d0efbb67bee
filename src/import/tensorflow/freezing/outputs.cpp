#include <algorithm>
#include <set>

#include "import/tensorflow/freezing/steps.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

constexpr size_t kMostCandidates = 12;

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_loss(const Operation& node) {
  return has_part(node.op, "CrossEntropy") || node.is({"L2Loss", "CTCLoss", "InTopK", "InTopKV2"});
}

bool is_label(const Operation& node) {
  const std::string name = to_lower(node.name);
  return node.op == "Placeholder" &&
         (has_part(name, "label") || has_part(name, "target") || name == "y" || name == "y_" || name == "y_true");
}

/// Whether a node serves training, saving or logging, or is of no use as an output for another reason.
bool is_bookkeeping(const Operation& node) {
  return node.is({"NoOp", "Assert", "Switch", "Enter", "NextIteration", "Shape", "ShapeN", "Size", "Rank"}) ||
         std::ranges::any_of(std::initializer_list<std::string_view>{"Apply", "Assign", "Summary", "Save", "Restore",
                                                                     "Enqueue", "Grad", "Checkpoint"},
                             [&](std::string_view part) { return has_part(node.op, part); }) ||
         node.name.starts_with("gradients") || has_part(node.name, "/gradients");
}

bool is_data_source(const Operation& node) {
  const bool is_data = node.output_type(0) != DataType::boolean && node.output_type(0) != DataType::string;
  return (node.is({"Placeholder", "PlaceholderWithDefault"}) && is_data) || has_part(node.op, "GetNext") ||
         has_part(node.op, "Dequeue") || node.op.starts_with("Decode");
}

/// By node: whether it is computed from the values, and not just the shape, of a node that `is_source`.
std::vector<bool> downstream_of(const Dataflow& graph, const std::function<bool(const Operation&)>& is_source) {
  std::vector<std::vector<NodeId>> readers(graph.size());
  std::vector<NodeId> pending;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_source(graph[id])) pending.push_back(id);
    if (graph[id].op == "Shape") continue;
    for (const Ref input : graph[id].inputs) readers[input.node].push_back(id);
  }
  std::vector<bool> reached(graph.size());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!reached[id]) pending.insert(pending.end(), readers[id].begin(), readers[id].end());
    reached[id] = true;
  }
  return reached;
}

struct Candidates {
  std::vector<std::string> ends;    // computed from an input, and read by nothing
  std::vector<std::string> likely;  // those, and what feeds a loss or looks like a prediction
};

Candidates output_candidates(const Dataflow& graph) {
  std::vector<bool> is_read(graph.size());
  std::set<NodeId> predictions;
  bool has_variables = false;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Operation& node = graph[id];
    for (const NodeId input : dependencies_of(node, Edges::all)) is_read[input] = true;
    if (is_loss(node) && node.op != "L2Loss") predictions.insert(node.input(0).node);
    if (node.is({"Softmax", "ArgMax"})) predictions.insert(id);
    has_variables |= is_variable(node);
  }
  const std::vector<bool> from_input = downstream_of(graph, is_data_source);
  const std::vector<bool> from_training =
      downstream_of(graph, [&](const Operation& node) { return is_loss(node) || (has_variables && is_label(node)); });

  Candidates candidates;
  std::vector<std::string> loose_ends;  // results of loops and conditionals, of which many go unread
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Operation& node = graph[id];
    if (!from_input[id] || from_training[id] || node.inputs.empty() || is_bookkeeping(node)) continue;
    const bool is_loose = graph[graph.source_of({id, 0})].is({"Merge", "Switch", "Exit"});
    if (!is_read[id]) (is_loose ? loose_ends : candidates.ends).push_back(node.name);
    if ((!is_read[id] && !is_loose) || predictions.contains(id)) candidates.likely.push_back(node.name);
  }
  if (candidates.ends.empty() && !has_variables) candidates = {loose_ends, loose_ends};
  if (candidates.likely.size() > kMostCandidates) {
    candidates.likely.erase(candidates.likely.begin(), candidates.likely.end() - kMostCandidates);
  }
  return candidates;
}

Diagnostic with_likely_outputs(Diagnostic problem, const Dataflow& graph) {
  const std::vector<std::string> likely = output_candidates(graph).likely;
  if (!likely.empty()) problem.note(fmt::format("likely outputs: {}", join(likely)));
  return problem;
}

std::string evident_output(const Dataflow& graph) {
  const std::vector<std::string> ends = output_candidates(graph).ends;
  if (ends.size() == 1) return ends.front();
  throw with_likely_outputs(error("no-outputs", "the graph does not say which tensors are its outputs")
                                .help("name them with --outputs NAME[,NAME...]"),
                            graph);
}

}  // namespace

const Signature* chosen_signature(const Model& model, const ImportOptions& options) {
  const std::map<std::string, Signature>& signatures = model.source.file.signatures;
  const auto found = signatures.find(options.signature.value_or("serving_default"));
  if (found != signatures.end()) return &found->second;
  if (!options.signature && signatures.size() == 1) return &signatures.begin()->second;
  if (!options.signature && (signatures.empty() || !options.outputs.empty())) return nullptr;
  std::vector<std::string> keys;
  for (const auto& [key, signature] : signatures) keys.push_back(key);
  throw error("unknown-name", "the model has no signature \"{}\"", options.signature.value_or("serving_default"))
      .help(keys.empty() ? "it has none at all; name its outputs with --outputs"
                         : fmt::format("choose one with --signature: {}", join(keys)));
}

std::optional<Ref> find_tensor(const Dataflow& graph, const std::string& name) {
  const auto [node, port] = split_tensor_name(name);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].name == node) return after_flattening(graph, {id, port});
  }
  return std::nullopt;
}

std::vector<std::string> node_names(const Dataflow& graph) {
  std::vector<std::string> names;
  for (NodeId id = 0; id < graph.size(); ++id) names.push_back(graph[id].name);
  return names;
}

void choose_outputs(Model& model, const ImportOptions& options, Diagnostics& diagnostics) {
  Dataflow& graph = model.graph;
  Library& library = *model.source.file.library;
  const Signature* signature = chosen_signature(model, options);
  std::vector<std::string> names = options.outputs;
  std::vector<std::string> keys;
  if (signature != nullptr) {
    // Flattened first, so that --outputs and --inputs can name nodes inside functions.
    Refs declared;
    for (const auto& [key, tensor] : signature->outputs) {
      keys.push_back(key);
      if (const std::optional<Ref> ref = find_tensor(graph, tensor)) declared.push_back(*ref);
    }
    flatten(graph, library, declared);
    if (names.empty()) names = keys;
  }
  if (names.empty() && model.source.file.is_saved_model &&
      library.operator_counts().contains("StatefulPartitionedCall")) {
    throw error("no-outputs", "the SavedModel has no signature")
        .help("save it with signatures=..., or with model.export()");
  }
  if (names.empty()) names = {evident_output(graph)};

  for (const std::string& name : names) {
    const bool is_key = signature != nullptr && signature->outputs.contains(name);
    if (const std::optional<Ref> ref = find_tensor(graph, is_key ? signature->outputs.at(name) : name)) {
      const auto [stem, port] = split_tensor_name(name);
      model.outputs.push_back({port == 0 ? stem : name, *ref});
    } else {
      std::vector<std::string> known = node_names(graph);
      known.insert(known.end(), keys.begin(), keys.end());
      Diagnostic problem = unknown_name("--outputs", name, known).in(model.source.path.string());
      diagnostics.add(keys.empty() ? with_likely_outputs(problem, graph)
                                   : problem.note(fmt::format("the signature's outputs: {}", join(keys))));
    }
  }
  flatten(graph, library, model.roots());
  model.redirect_roots([&](Ref ref) { return after_flattening(graph, ref); });
  for (Endpoint& output : model.outputs) output.type = graph[output.ref].output_type(output.ref.port);
}

void warn_of_training_outputs(const Model& model, Diagnostics& diagnostics) {
  for (const NodeId id : model.nodes(Edges::data)) {
    const Operation& node = model.graph[id];
    if (!is_loss(node) && !(is_label(node) && model.inputs.size() > 1)) continue;
    diagnostics.add(
        warning("training-output", "the outputs depend on {}", is_loss(node) ? "a loss" : "what seems to be labels")
            .at(node.origin())
            .help("for inference, give --outputs the model's prediction"));
    return;
  }
}

}  // namespace firn::tensorflow
