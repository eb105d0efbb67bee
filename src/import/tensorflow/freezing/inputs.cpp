#include <algorithm>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"

namespace firn::tensorflow {
namespace {

bool is_placeholder(const Operation& node) { return node.is({"Placeholder", "PlaceholderWithDefault"}); }

bool is_pipeline(const Operation& node) {
  return node.op.starts_with("Iterator") || node.op.starts_with("QueueDequeue") || node.op == "Unstage";
}

template <typename T>
bool names_input(const std::map<std::string, T>& option, const std::string& name) {
  return option.contains(name) || option.contains(name + ":0");
}

void become_placeholder(Operation& node, DataType type, const std::optional<Shape>& shape) {
  node = {node.name, "Placeholder", {}, Attributes().set_type("dtype", type)};
  if (shape) node.attributes.set_shape("shape", *shape);
}

/// The tensors that --inputs, or else the signature, makes the inputs.
std::vector<Endpoint> declared_inputs(const Model& model, const ImportOptions& options, Diagnostics& diagnostics) {
  const Signature* signature = chosen_signature(model, options);
  std::vector<std::string> names = options.inputs;
  if (names.empty() && signature != nullptr) {
    for (const auto& [key, tensor] : signature->inputs) names.push_back(key);
  }
  std::vector<Endpoint> inputs;
  for (const std::string& name : names) {
    const bool is_key = signature != nullptr && signature->inputs.contains(name);
    const std::optional<Ref> ref = find_tensor(model.graph, is_key ? signature->inputs.at(name) : name);
    if (!ref) {
      diagnostics.add(unknown_name("--inputs", name, node_names(model.graph)));
    } else if (std::ranges::find(inputs, *ref, &Endpoint::ref) != inputs.end()) {
      diagnostics.add(error("bad-option", "the input \"{}\" is named twice", name).help("name each once in --inputs"));
    } else {
      const auto [stem, port] = split_tensor_name(name);
      inputs.push_back({port == 0 ? stem : name, *ref, model.graph[*ref].output_type(ref->port)});
    }
  }
  return inputs;
}

class InputSetter {
 public:
  InputSetter(Model& model, const ImportOptions& options) : model_(model), options_(options), binder_(options) {}

  /// Gives a placeholder its --set value, or its fixed shape.
  void bind(NodeId id) {
    Operation& node = model_.graph[id];
    const DataType type = node.output_type(0);
    if (!ir_type(type)) return;  // such as a string, which `freeze` may keep
    const std::optional<Shape> declared = node.attributes.shape("shape");
    if (const std::optional<Tensor> value = binder_.setting(node.name, *ir_type(type), declared)) {
      return set(id, *value, type);
    }
    if (node.op == "PlaceholderWithDefault" && names_input(options_.shapes, node.name)) {
      become_placeholder(node, type, declared);
    }
    if (is_variable(node)) return;
    try {
      node.attributes.set_shape("shape", binder_.shape(node.name, declared));
    } catch (Diagnostic& problem) {
      if (names_input(options_.shapes, node.name)) throw;
      model_.unusable_inputs.emplace(id, std::move(problem));
    }
  }

  /// Puts a new placeholder in the place of a tensor inside the graph.
  void cut(Endpoint& input) {
    // --shape may contradict the graph here: a queue fixes the batch size that was used in training.
    const std::optional<Shape> shape = names_input(options_.shapes, input.name) ? std::nullopt : shape_at(input);
    const Ref old = std::exchange(input.ref, model_.graph.add({input.name}));
    become_placeholder(model_.graph[input.ref], input.type, shape);
    model_.redirect([&](Ref ref) { return ref == old ? input.ref : ref; });
    bind(input.ref.node);
  }

  void report_unmatched(Diagnostics& diagnostics) const { binder_.report_unmatched(diagnostics); }

 private:
  void set(NodeId id, const Tensor& value, DataType type) {
    Operation& node = model_.graph[id];
    if (is_native(type)) return fix_value(model_, id, value);
    node.inputs = {model_.graph.add_constant(node.name + "/value", to_raw(value))};
    node.op = "Cast";
    node.attributes = Attributes().set_type("SrcT", data_type_of(value.dtype())).set_type("DstT", type);
  }

  /// The shapes that a file caches may be stale, so they count only where the shape cannot be worked out.
  [[nodiscard]] std::optional<Shape> shape_at(const Endpoint& input) const {
    const Refs roots = {input.ref};
    Evaluator facts(model_.graph, roots, Purpose::freeze);
    facts.run();
    if (const Value value = facts[input.ref].value) return value.shape();
    const Attributes& attributes = model_.graph[input.ref].attributes;
    return attributes.shape(attributes.has("output_shapes") ? "output_shapes" : "_output_shapes", input.ref.port);
  }

  Model& model_;
  const ImportOptions& options_;
  InputBinder binder_;
};

}  // namespace

void fix_value(Model& model, NodeId id, const Tensor& value) {
  Operation& node = model.graph[id];
  if (is_variable(node)) {
    model.fixed_variables.emplace(id, value);
  } else {
    node.become_constant(to_raw(value));
  }
}

void bind_inputs(Model& model, const ImportOptions& options, Diagnostics& diagnostics) {
  Dataflow& graph = model.graph;
  model.inputs = declared_inputs(model, options, diagnostics);
  std::vector<Endpoint*> cuts;
  for (Endpoint& input : model.inputs) {
    Operation& node = graph[input.ref];
    if (!is_placeholder(node)) {
      cuts.push_back(&input);
      continue;
    }
    node.name = input.name;
    // A signature may list a flag with a default, which is then not to be fed.
    const std::optional<Shape> shape = node.attributes.shape("shape");
    if (!options.inputs.empty() || shape != Shape{}) become_placeholder(node, input.type, shape);
  }
  InputSetter setter(model, options);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_placeholder(graph[id]) || (is_variable(graph[id]) && names_input(options.settings, graph[id].name))) {
      diagnostics.attempt([&] { setter.bind(id); });
    }
  }
  for (Endpoint* input : cuts) diagnostics.attempt([&] { setter.cut(*input); });
  setter.report_unmatched(diagnostics);

  const std::vector<NodeId> used = model.nodes(Edges::data);
  const auto is_unused = [&](const Endpoint& input) { return std::ranges::find(used, input.ref.node) == used.end(); };
  if (options.inputs.empty() && !options.outputs.empty()) std::erase_if(model.inputs, is_unused);
  for (const Endpoint& input : model.inputs) {
    if (options.inputs.empty() || !is_unused(input)) continue;
    diagnostics.add(warning("unused-input", "no output depends on the input \"{}\"", input.name)
                        .help("check --inputs and --outputs"));
  }
}

void use_defaults(Model& model, Diagnostics& diagnostics) {
  Dataflow& graph = model.graph;
  const std::vector<NodeId> nodes = model.nodes();
  bool has_input =
      std::ranges::any_of(model.nodes(Edges::data), [&](NodeId id) { return graph[id].op == "Placeholder"; });
  for (const NodeId id : nodes) {
    Operation& node = graph[id];
    if (node.op != "PlaceholderWithDefault") continue;
    const std::optional<Shape> shape = node.attributes.shape("shape");
    const Refs fallback = {node.input(0)};
    const bool fed_in_training =
        std::ranges::any_of(needed(graph, fallback, Edges::data), [&](NodeId at) { return is_pipeline(graph[at]); });
    if (fed_in_training || (!has_input && shape && !shape->empty())) {
      become_placeholder(node, node.output_type(0), shape);
      has_input = true;
      continue;
    }
    if (graph[graph.source_of(node.input(0))].op == "Const") {
      diagnostics.add(remark("default-input", "\"{}\" keeps its default value", node.name)
                          .help("give it another with --set, or make it an input with --inputs"));
    }
    node.become_identity(node.input(0), node.output_type(0));
  }
}

void list_inputs(Model& model, Diagnostics& diagnostics) {
  const Dataflow& graph = model.graph;
  std::erase_if(model.inputs, [&](const Endpoint& input) { return graph[input.ref].op != "Placeholder"; });
  const std::vector<NodeId> used = model.nodes();
  for (const NodeId id : std::set(used.begin(), used.end())) {
    const Ref ref{id, 0};
    if (graph[id].op == "Placeholder" && std::ranges::find(model.inputs, ref, &Endpoint::ref) == model.inputs.end()) {
      model.inputs.push_back({graph[id].name, ref, graph[id].output_type(0)});
    }
  }
  std::erase_if(model.inputs, [&](const Endpoint& input) {
    const auto unusable = model.unusable_inputs.find(input.ref.node);
    if (unusable == model.unusable_inputs.end()) return false;
    if (std::ranges::find(used, input.ref.node) != used.end()) {
      diagnostics.add(Diagnostic(unusable->second).in(model.source.path.string()));
    }
    return true;
  });
}

}  // namespace firn::tensorflow
