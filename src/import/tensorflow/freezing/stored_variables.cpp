#include "import/tensorflow/freezing/stored_variables.h"

#include <algorithm>

#include "import/tensorflow/freezing/steps.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

Path checkpoint_of(const Model& model, const ImportOptions& options, size_t variable_count) {
  if (options.checkpoint) return checkpoint_prefix(*options.checkpoint);
  if (const std::optional<Path> prefix = checkpoint_beside(model.source)) return *prefix;
  throw error("missing-checkpoint", "the outputs need {} variables, but there is no checkpoint beside the graph",
              variable_count)
      .help(model.source.file.is_saved_model ? "copy the SavedModel's `variables` folder, with variables.index"
                                             : "name it with --checkpoint PREFIX");
}

}  // namespace

StoredVariables::StoredVariables(Model& model, const ImportOptions& options, size_t variable_count)
    : graph_(model.graph), checkpoint_(checkpoint_of(model, options, variable_count)) {
  for (const Path& file : checkpoint_.files()) options.note_file(file);
  // Following the restore operation covers renamed and partitioned variables, and TensorFlow 2's object paths.
  const std::string& restore_node = model.source.file.restore_node;
  if (const std::optional<Ref> restore = restore_node.empty() ? std::nullopt : find_tensor(graph_, restore_node)) {
    const Refs roots = {*restore};
    flatten(model.graph, *model.source.file.library, roots);
    for (const NodeId id : needed(graph_, roots, Edges::all)) note_restore(graph_[id]);
    has_main_saver_ = true;
  }
  for (NodeId id = 0; id < graph_.size(); ++id) note_restore(graph_[id]);
}

void StoredVariables::note_restore(const Operation& assignment) {
  if (!assignment.is({"Assign", "AssignVariableOp"})) return;
  const Ref value = graph_.source_of(assignment.input(1));
  if (graph_[value].op != "RestoreV2") return;
  const auto listed = [&](size_t input) {
    const std::vector<std::string> all =
        graph_[graph_.source_of(graph_[value].input(input))].attributes.strings("value");
    return value.port < std::ssize(all) ? all[value.port] : "";
  };
  restored_from_[graph_.source_of(assignment.input(0)).node].push_back({listed(1), listed(2)});
}

std::optional<StoredVariables::Location> StoredVariables::locate(NodeId variable) {
  const Operation& node = graph_[variable];
  std::vector<Location> candidates = restored_from_[variable];
  // Among several Savers with none marked as the main one, the plain one is the likeliest to have been used.
  if (!has_main_saver_)
    std::ranges::stable_partition(candidates, [&](const Location& at) { return at.key == node.name; });
  candidates.push_back({node.name});
  candidates.push_back({node.attributes.text("shared_name")});
  for (const Location& candidate : candidates) {
    if (checkpoint_.has(candidate.key)) return candidate;
  }
  const std::optional<std::string> key = checkpoint_.key_in_object_graph(node.name);
  return key ? std::optional(Location{*key}) : std::nullopt;
}

RawTensor StoredVariables::read(NodeId variable) {
  const Operation& node = graph_[variable];
  const std::string file = checkpoint_.prefix().string();
  const std::optional<Location> location = locate(variable);
  if (!location) {
    Diagnostic problem = error("missing-variable", "the variable \"{}\" is not in the checkpoint", node.name).in(file);
    const std::vector<std::string> near = near_matches(node.name, checkpoint_.keys());
    if (!near.empty()) problem.note(fmt::format("it has {}", join(near)));
    throw problem.help("use the checkpoint that was saved from this graph");
  }
  RawTensor value;
  try {
    value = location->slice.empty() ? checkpoint_.read(location->key)
                                    : checkpoint_.read(location->key, parse_slice(location->slice));
  } catch (Diagnostic& problem) {
    throw problem.in(file).at(node.origin());
  }
  std::optional<Shape> declared = node.attributes.shape("shape");
  if (node.op == "Variable" && declared == Shape{}) declared.reset();  // which once meant "unknown"
  const auto size_fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
  if (value.type != node.output_type(0) || (declared && !std::ranges::equal(*declared, value.shape, size_fits))) {
    throw error("variable-mismatch", "the variable \"{}\" is {} {} in the graph, but {} {} in the checkpoint",
                node.name, type_name(node.output_type(0)), to_string(declared.value_or(value.shape)),
                type_name(value.type), to_string(value.shape))
        .in(file)
        .help("use the checkpoint that was saved from this graph");
  }
  return value;
}

}  // namespace firn::tensorflow
