#include "import/tensorflow/freeze.h"

#include <algorithm>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/evaluate/support_check.h"
#include "import/tensorflow/freezing/steps.h"

namespace firn::tensorflow {
namespace {

/// Endpoints by node name and then by port, since "split:0" and "split:1" must come from one node.
using EndpointGroups = std::map<std::string, std::map<int32_t, Endpoint>>;

EndpointGroups grouped(const std::vector<Endpoint>& endpoints) {
  EndpointGroups groups;
  for (const Endpoint& endpoint : endpoints) {
    const auto [name, port] = split_tensor_name(endpoint.name);
    groups[name][port] = endpoint;
  }
  return groups;
}

/// Adds a node whose outputs are the group's tensors, each at its port.
NodeId add_named_node(Dataflow& graph, const std::string& name, const std::map<int32_t, Endpoint>& ports) {
  const Endpoint& any = ports.begin()->second;
  const int32_t count = ports.rbegin()->first + 1;
  if (count == 1) return graph.add({name, "Identity", {graph.source_of(any.ref)}, typed(any.type)}).node;
  Refs inputs;
  std::vector<DataType> types;
  for (int32_t port = 0; port < count; ++port) {
    const Endpoint& endpoint = ports.contains(port) ? ports.at(port) : any;
    inputs.push_back(endpoint.ref);
    types.push_back(endpoint.type);
  }
  return graph.add({name, "IdentityN", inputs, Attributes().set_types("T", types)}).node;
}

/// Makes the inputs and outputs tensors of their own names. Returns the nodes that bear those names.
std::map<std::string, NodeId> name_endpoints(Model& model) {
  Dataflow& graph = model.graph;
  std::map<std::string, NodeId> named;
  for (const auto& [name, ports] : grouped(model.inputs)) {
    if (ports.rbegin()->first == 0) {
      named[name] = ports.at(0).ref.node;
      continue;
    }
    const NodeId joined = graph.size();
    std::map<Ref, Ref> moved;
    for (const auto& [port, input] : ports) {
      graph[input.ref].name = fmt::format("{}_{}", name, port);
      moved[input.ref] = {joined, port};
    }
    model.redirect([&](Ref ref) { return moved.contains(ref) ? moved[ref] : ref; });
    named[name] = add_named_node(graph, name, ports);
  }
  for (const auto& [name, ports] : grouped(model.outputs)) {
    const NodeId id = ports.begin()->second.ref.node;
    const bool is_in_place = graph[id].name == name && std::ranges::all_of(ports, [&](const auto& entry) {
                               return entry.second.ref == Ref{id, entry.first};
                             });
    if (named.contains(name) && !(is_in_place && named[name] == id)) {
      throw error("bad-option", "an input and an output are both named \"{}\", which a GraphDef does not allow", name)
          .help("give --outputs the name of the output's node");
    }
    named[name] = is_in_place ? id : add_named_node(graph, name, ports);
  }
  return named;
}

/// The nodes to write, inputs first, under names that are unique.
std::vector<NodeId> nodes_to_write(Model& model) {
  const std::map<std::string, NodeId> named = name_endpoints(model);
  Refs roots;
  for (const Endpoint& input : model.inputs) roots.push_back(input.ref);
  std::set<std::string> taken;
  for (const auto& [name, id] : named) {
    taken.insert(name);
    roots.push_back({id, 0});
  }
  std::vector<NodeId> nodes = needed(model.graph, roots, Edges::all);
  std::map<std::string, int64_t> copies;
  for (const NodeId id : nodes) {
    std::string& name = model.graph[id].name;
    if (named.contains(name) && named.at(name) == id) continue;
    for (const std::string stem = name; !taken.insert(name).second;) name = fmt::format("{}_{}", stem, ++copies[stem]);
  }
  return nodes;
}

/// A graph that TensorFlow would refuse is an error; one that only firn cannot compile is worth a warning.
void report_limits(const Model& model, Diagnostics& diagnostics) {
  std::vector<Diagnostic> problems = unsupported_operators(model.graph, model.nodes());
  std::ranges::copy(facts_about(model, Purpose::freeze)->diagnostics(), std::back_inserter(problems));
  for (Diagnostic& problem : problems) {
    const std::string& code = problem.code;
    if (code != "bad-shape" && code != "bad-node" && code != "bad-graph" && code != "bad-tensor") {
      problem.severity = Severity::warning;
    }
    diagnostics.add(problem.in(model.source.path.string()));
  }
  diagnostics.stop_on_errors();
}

FrozenTensorflow write_frozen(Model model, Diagnostics& diagnostics) {
  if (!model.states.empty()) {
    throw error("bad-state", "the model keeps state in the variable \"{}\", which a frozen GraphDef cannot hold",
                model.graph[model.states.front().variable].name)
        .help("use `firn compile` or `firn convert` on the model itself, which keep the state");
  }
  report_limits(model, diagnostics);
  const std::vector<NodeId> nodes = nodes_to_write(model);
  const Library& library = *model.source.file.library;
  FrozenTensorflow frozen{library.serialize(model.graph, nodes), library.operator_counts()};
  for (const NodeId id : nodes) ++frozen.operators_after[model.graph[id].op];
  for (const auto& [op, count] : frozen.operators_before)
    frozen.variables_before += is_variable({.op = op}) ? count : 0;
  frozen.bytes_before = model.source.file.bytes + model.checkpoint_bytes;
  return frozen;
}

}  // namespace
}  // namespace firn::tensorflow

namespace firn {

FrozenTensorflow freeze_tensorflow(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  try {
    return tensorflow::write_frozen(tensorflow::load_frozen(path, options, diagnostics), diagnostics);
  } catch (Diagnostic& problem) {
    throw problem.in(path.string());
  }
}

}  // namespace firn
