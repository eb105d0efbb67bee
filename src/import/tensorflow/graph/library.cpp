#include "import/tensorflow/graph/library.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "import/tensorflow/graph/wire.pb.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

/// Up to this GraphDef version, a placeholder's empty shape means "unknown" and not "scalar".
constexpr int kLastVersionWithoutScalarPlaceholders = 21;

Diagnostic damaged_graph(const std::string& what) {
  return error("bad-graph", "{}", what).help("the graph is damaged or cut short; export or copy it again");
}

/// Gives one spelling to operators that do the same at inference.
void respell(Operation& node) {
  if (node.is({"RefSwitch", "RefMerge", "RefEnter", "RefExit", "RefNextIteration", "RefIdentity"})) node.op.erase(0, 3);
  if (node.op == "PlaceholderV2") node.op = "Placeholder";
  if (node.is({"StopGradient", "PreventGradient", "Snapshot", "CheckNumerics", "CheckNumericsV2", "EnsureShape",
               "DebugGradientIdentity", "GuaranteeConst", "Print"})) {
    node.become_identity(node.input(0), node.attributes.type("T"));
  }
}

/// Adds nodes to a graph, and connects them once all their names are known.
class NodeReader {
 public:
  NodeReader(std::shared_ptr<const wire::MetaGraph> file, Dataflow& graph, bool in_function)
      : file_(std::move(file)), graph_(graph), in_function_(in_function) {}

  void add(Operation node) {
    if (!ids_.emplace(node.name, graph_.size()).second) {
      throw damaged_graph(fmt::format("two nodes are named \"{}\"", node.name));
    }
    graph_.add(std::move(node));
  }

  void read(const google::protobuf::RepeatedPtrField<wire::Node>& messages) {
    NodeId id = graph_.size();
    for (const wire::Node& message : messages) add(unconnected(message));
    for (const wire::Node& message : messages) connect(message, graph_[id++]);
  }

  [[nodiscard]] NodeId node_named(const std::string& name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) throw damaged_graph(fmt::format("there is no node \"{}\" to read from", name));
    return found->second;
  }

  /// From "node" or "node:2", and in a function from "node:result:0".
  Ref tensor_named(const std::string& name) {
    const auto [stem, index] = split_tensor_name(name);
    const size_t colon = in_function_ ? stem.find(':') : std::string::npos;
    if (colon == std::string::npos) return {node_named(stem), index};
    const NodeId id = node_named(stem.substr(0, colon));
    return {id, first_port(id, stem.substr(colon + 1)) + index};
  }

 private:
  [[nodiscard]] Operation unconnected(const wire::Node& message) const {
    Operation node{message.name(), message.op()};
    for (const wire::Attribute& attribute : message.attr()) {
      node.attributes.all()[attribute.key()] = {file_, &attribute.value()};
    }
    if (node.op == "Placeholder" && node.attributes.shape("shape") == Shape{} &&
        file_->graph_def().versions().producer() <= kLastVersionWithoutScalarPlaceholders) {
      node.attributes.all().erase("shape");
    }
    return node;
  }

  void connect(const wire::Node& message, Operation& node) {
    try {
      for (const std::string& input : message.input()) {
        if (input.starts_with('^')) {
          node.controls.push_back(node_named(input.substr(1)));
        } else {
          node.inputs.push_back(tensor_named(input));
        }
      }
      respell(node);
    } catch (Diagnostic& problem) {
      throw problem.at(node.origin());
    }
  }

  /// The names of an operator's results, with their lengths, as far as they are known.
  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> results_of(const Operation& node) const {
    static const std::map<std::string, std::string> kSeveralResults = {
        {"FusedBatchNorm", "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
        {"FusedBatchNormV2", "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
        {"FusedBatchNormV3", "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
        {"Switch", "output_false output_true"},
        {"Merge", "output value_index"},
        {"TopKV2", "values indices"},
        {"Unique", "y idx"},
        {"ListDiff", "out idx"},
        {"MaxPoolWithArgmax", "output argmax"},
        {"DecodeWav", "audio sample_rate"},
        {"TensorArrayV3", "handle flow"},
        {"TensorListPopBack", "output_handle tensor"},
        {"TensorListConcatV2", "tensor lengths"},
        {"StatelessRandomGetKeyCounter", "key counter"},
        {"StatelessRandomGetKeyCounterAlg", "key counter alg"},
        {"SoftmaxCrossEntropyWithLogits", "loss backprop"},
        {"SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    };
    std::vector<std::pair<std::string, int64_t>> results;
    if (const auto known = kSeveralResults.find(node.op); known != kSeveralResults.end()) {
      for (const std::string& name : split(known->second, ' ')) results.emplace_back(name, 1);
    } else if (const wire::OpDef* definition = definition_of(node.op)) {
      for (const auto& result : definition->output_arg()) {
        const int64_t length = result.type_list_attr().empty()
                                   ? node.attributes.integer(result.number_attr(), 1)
                                   : std::ssize(node.attributes.types(result.type_list_attr()));
        results.emplace_back(result.name(), std::clamp<int64_t>(length, 0, UINT16_MAX));
      }
    }
    return results;
  }

  [[nodiscard]] const wire::OpDef* definition_of(const std::string& op) const {
    for (const wire::OpDef& definition : file_->meta_info_def().stripped_op_list().op()) {
      if (definition.name() == op) return &definition;
    }
    for (const wire::Function& function : file_->graph_def().library().function()) {
      if (function.signature().name() == op) return &function.signature();
    }
    return nullptr;
  }

  int32_t first_port(NodeId id, const std::string& result) {
    int64_t port = 0;
    for (const auto& [name, length] : results_of(graph_[id])) {
      if (name == result) return static_cast<int32_t>(port);
      port = std::min<int64_t>(port + length, UINT16_MAX);
    }
    // Without a definition, the operator is taken to have one result until a second name shows otherwise.
    if (sole_results_.emplace(id, result).first->second != result) {
      throw error("unsupported-op", "the order of the results of {} is not known", graph_[id].op)
          .at(graph_[id].origin())
          .help("use the .meta file or the SavedModel, which hold the operators' definitions");
    }
    return 0;
  }

  std::shared_ptr<const wire::MetaGraph> file_;
  Dataflow& graph_;
  bool in_function_;
  std::unordered_map<std::string, NodeId> ids_;
  std::unordered_map<NodeId, std::string> sole_results_;
};

void encode_node(const Dataflow& graph, const Operation& node, wire::Node& message) {
  message.set_name(node.name);
  message.set_op(node.op);
  for (const Ref input : node.inputs) {
    message.add_input(input.port == 0 ? graph[input].name : fmt::format("{}:{}", graph[input].name, input.port));
  }
  for (const NodeId control : node.controls) message.add_input("^" + graph[control].name);
  for (const auto& [key, value] : node.attributes.all()) {
    if (key.starts_with('_')) continue;  // placement and cached shapes, which no longer hold
    wire::Attribute& attribute = *message.add_attr();
    attribute.set_key(key);
    *attribute.mutable_value() = *value;
  }
}

/// Adds the names that a node may call: its operator's and its attributes'.
void note_callees(const wire::Node& node, std::vector<std::string>& names) {
  names.push_back(node.op());
  for (const wire::Attribute& attribute : node.attr()) {
    if (attribute.value().has_func()) names.push_back(attribute.value().func().name());
    for (const auto& listed : attribute.value().list().func()) names.push_back(listed.name());
  }
}

}  // namespace

Library::Library(std::shared_ptr<const wire::MetaGraph> file) : file_(std::move(file)) {
  for (const wire::Function& definition : file_->graph_def().library().function()) {
    definitions_[definition.signature().name()] = &definition;
  }
}

Dataflow Library::main_graph() const {
  Dataflow graph;
  NodeReader(file_, graph, false).read(file_->graph_def().node());
  return graph;
}

const Function& Library::function(const std::string& name) {
  if (const auto known = decoded_.find(name); known != decoded_.end()) return known->second;
  if (!has_function(name)) throw damaged_graph(fmt::format("the function \"{}\" is missing", name));
  return decoded_[name] = decode(*definitions_.at(name));
}

Function Library::decode(const wire::Function& definition) const {
  Function function;
  NodeReader reader(file_, function.body, true);
  for (const auto& argument : definition.signature().input_arg()) {
    reader.add({argument.name(), "Identity", {}, typed(static_cast<DataType>(argument.type()))});
  }
  function.arguments = function.body.size();
  reader.read(definition.node_def());

  std::map<std::string, std::string> returned;
  for (const auto& binding : definition.ret()) returned[binding.key()] = binding.value();
  for (const auto& result : definition.signature().output_arg()) {
    function.results.push_back(reader.tensor_named(returned[result.name()]));
    function.result_types.push_back(static_cast<DataType>(result.type()));
  }
  for (const auto& binding : definition.control_ret()) function.effects.push_back(reader.node_named(binding.value()));
  return function;
}

std::map<std::string, int64_t> Library::operator_counts() const {
  std::map<std::string, int64_t> counts;
  for (const wire::Node& node : file_->graph_def().node()) ++counts[node.op()];
  for (const auto& [name, definition] : definitions_) {
    for (const wire::Node& node : definition->node_def()) ++counts[node.op()];
  }
  return counts;
}

std::string Library::serialize(const Dataflow& graph, const std::vector<NodeId>& nodes) const {
  wire::Graph message;
  *message.mutable_versions() = file_->graph_def().versions();
  std::vector<std::string> callees;
  for (const NodeId id : nodes) {
    wire::Node& node = *message.add_node();
    encode_node(graph, graph[id], node);
    note_callees(node, callees);
  }
  std::set<std::string> copied;
  while (!callees.empty()) {
    const std::string name = std::move(callees.back());
    callees.pop_back();
    if (!has_function(name) || !copied.insert(name).second) continue;
    const wire::Function& definition = *message.mutable_library()->add_function() = *definitions_.at(name);
    for (const wire::Node& node : definition.node_def()) note_callees(node, callees);
  }
  return message.SerializeAsString();
}

}  // namespace firn::tensorflow
