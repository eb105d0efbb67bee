#include "emit/onnx/emit_onnx.h"

#include "emit/onnx/channels_first.h"
#include "emit/onnx/lower.h"
#include "emit/onnx/qdq.h"
#include "formats/onnx/tensors.h"
#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/detection/postprocess.h"
#include "passes/match.h"

namespace firn::onnx {
namespace {

constexpr int64_t kWrittenIrVersion = 8;
// Shape inference reads small tensors, such as a Reshape's shape, and only from the model itself.
constexpr size_t kLeastExternalBytes = 1024;
constexpr size_t kExternalAlignment = 64;

ValueInfoProto describe_value(const std::string& name, const Type& type) {
  return to_value_info(name, data_type_of(type.dtype), type.shape);
}

/// Whether to compute `node` in int32: runtimes have few kernels for booleans and narrow integers.
bool needs_widening(const Node& node) {
  const DType dtype = node.inputs.back().dtype();
  if (size_of(dtype) >= 4) return false;
  if (passes::is_any<ops::Unary, ops::Binary>(node.op)) return dtype != DType::boolean;
  return passes::is_any<ops::Select, ops::Clamp, ops::Reduce, ops::ArgReduce, ops::CumSum, ops::Pad>(node.op);
}

/// Writes the nodes of one graph: the model's, or a loop's body.
class GraphWriter {
 public:
  GraphWriter(const Graph& graph, ModelScope& scope, GraphProto& proto)
      : graph_(graph), scope_(scope), proto_(proto), out_(scope, proto), names_(graph.value_count()) {}

  void add_input(const std::string& name, Value value) {
    names_[value.id()] = name;
    *proto_.add_input() = describe_value(name, value.type());
  }

  /// Declares an output. The node that computes it gives it this name, unless the value has one already.
  void add_output(const std::string& name, Value value) {
    *proto_.add_output() = describe_value(name, value.type());
    if (names_[value.id()].empty() && value.producer() != nullptr) names_[value.id()] = name;
    outputs_.push_back({name, value});
  }

  void write_nodes() {
    for (const Node* node : graph_.nodes()) {
      if (const Loop* loop = node->op.as<Loop>()) {
        write_scan(*node, *loop);
      } else if (const Names results = lower_decisions(out_, *node, [this](Value x) { return name_of(x); });
                 !results.empty()) {
        for (size_t i = 0; i < results.size(); ++i) {
          out_.add_node("Identity", {results[i]}, {}).add_output(result_name(*node, node->outputs[i]));
        }
      } else {
        write_operator(*node);
        proto_.mutable_node()->rbegin()->set_output(0, result_name(*node, node->output()));
      }
    }
    for (const auto& [name, value] : outputs_) {
      const std::string source = name_of(value);
      if (source != name) out_.add_node("Identity", {source}, {}).add_output(name);
    }
  }

 private:
  std::string name_of(Value value) {
    return value.constant() != nullptr ? out_.constant(*value.constant()) : names_[value.id()];
  }

  const std::string& result_name(const Node& node, Value result) {
    std::string& name = names_[result.id()];
    if (name.empty()) name = scope_.claim(node.origin.name());
    return name;
  }

  void write_operator(const Node& node) {
    if (!node.inputs.empty() && passes::is_any<ChannelsFirst, ops::Dense>(node.op)) {
      if (!lower_layer(out_, node, name_of(node.inputs[0])).empty()) return;
    } else if (!node.inputs.empty() && write_plain_operator(node)) {
      return;
    }
    throw error("unsupported-output", "ONNX has no operator for {} {}", node.op.name(), node.op.attributes())
        .at(node.origin)
        .help("write a .tflite or compile to C instead, or cut the model before this node with --outputs");
  }

  bool write_plain_operator(const Node& node) {
    const bool widened = needs_widening(node);
    const bool has_condition = passes::is_any<ops::Select>(node.op);
    Names inputs;
    for (const Value input : node.inputs) {
      const bool is_condition = has_condition && inputs.empty();
      inputs.push_back(widened && !is_condition ? out_.cast(name_of(input), DType::i32) : name_of(input));
    }
    const DType dtype = widened ? DType::i32 : node.inputs[0].dtype();
    std::string result = lower_arithmetic(out_, node, inputs, dtype);
    if (result.empty()) result = lower_movement(out_, node, inputs, dtype);
    if (widened) out_.cast(result, node.output().dtype());
    return !result.empty();
  }

  /// A Scan's body reads the loop's invariant inputs from the graph around it.
  void write_scan(const Node& node, const Loop& loop) {
    AttributeProto body;
    body.set_name("body");
    body.set_type(AttributeProto::GRAPH);
    GraphProto& steps = *body.mutable_g();
    steps.set_name(scope_.claim("step"));
    GraphWriter inner(loop.body, scope_, steps);
    Names inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Port& port = loop.body.inputs()[i];
      if (i < loop.carried + loop.scanned) {
        inner.add_input(scope_.claim(port.name), port.value);
        inputs.push_back(name_of(node.inputs[i]));
      } else {
        inner.names_[port.value.id()] = name_of(node.inputs[i]);
      }
    }
    if (loop.scanned == 0) {  // a Scan takes its length from what it scans
      *steps.add_input() = describe_value(scope_.claim("unused"), {DType::f32, {1}});
      inputs.push_back(out_.constant(Tensor(Type{DType::f32, {loop.steps, 1}})));
    }
    for (const Port& output : loop.body.outputs()) inner.add_output(scope_.claim(output.name), output.value);
    inner.write_nodes();

    const size_t scanned = inputs.size() - loop.carried;
    std::vector<AttributeProto> attributes{int_attribute("num_scan_inputs", static_cast<int64_t>(scanned))};
    attributes.push_back(std::move(body));
    if (loop.reverse) attributes.push_back(ints_attribute("scan_input_directions", Axes(scanned, 1)));
    if (loop.reverse && node.outputs.size() > loop.carried) {
      attributes.push_back(ints_attribute("scan_output_directions", Axes(node.outputs.size() - loop.carried, 1)));
    }
    NodeProto& scan = out_.add_node("Scan", inputs, attributes);
    for (const Value result : node.outputs) scan.add_output(result_name(node, result));
  }

  const Graph& graph_;
  ModelScope& scope_;
  GraphProto& proto_;
  NodeWriter out_;
  Names names_;  // by value id
  std::vector<Port> outputs_;
};

Graph with_plain_suppression(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    const auto* op = node.op.as<ops::DetectionPostProcess>();
    if (op == nullptr || op->classes_per_box > 1) return std::nullopt;
    return ops::spell_out(rewriter.builder(), *op, rewriter[node.inputs]);
  });
}

/// Before any port is described, so that the error has a node.
void check_types(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    try {
      for (const Value value : node->inputs) data_type_of(value.dtype());
      for (const Value value : node->outputs) data_type_of(value.dtype());
    } catch (Diagnostic& problem) {
      throw problem.at(node->origin);
    }
  }
}

void write_main_graph(const Graph& graph, ModelProto& model) {
  ModelScope scope(model);
  GraphProto& proto = *model.mutable_graph();
  GraphWriter writer(graph, scope, proto);
  for (const Port& input : graph.inputs()) writer.add_input(scope.claim(input.name), input.value);
  Names output_names;
  for (const Port& output : graph.outputs()) output_names.push_back(scope.claim(output.name));
  for (const State& state : graph.states()) {
    const std::string name = scope.claim(state.name);
    writer.add_input(name, state.current);
    *proto.add_initializer() = to_proto(name, state.initial);
  }
  for (size_t i = 0; i < output_names.size(); ++i) writer.add_output(output_names[i], graph.outputs()[i].value);
  for (const State& state : graph.states()) writer.add_output(scope.claim(state.name + "_next"), state.next);
  writer.write_nodes();
}

/// Moves the large initializers out of `graph`, and returns the bytes of the file called `location`.
std::string move_weights_out(GraphProto& graph, const std::string& location) {
  std::string bytes;
  for (TensorProto& tensor : *graph.mutable_initializer()) {
    if (tensor.raw_data().size() < kLeastExternalBytes) continue;
    const auto record = [&](const char* key, const std::string& value) {
      StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    bytes.resize((bytes.size() + kExternalAlignment - 1) / kExternalAlignment * kExternalAlignment);
    record("location", location);
    record("offset", std::to_string(bytes.size()));
    record("length", std::to_string(tensor.raw_data().size()));
    bytes += tensor.raw_data();
    tensor.clear_raw_data();
    tensor.set_data_location(TensorProto::EXTERNAL);
  }
  return bytes;
}

}  // namespace
}  // namespace firn::onnx

namespace firn {

std::vector<OutputFile> emit_onnx(const Graph& graph, const Path& path, bool external_data) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::kWrittenIrVersion);
  model.set_producer_name("firn");
  model.add_opset_import()->set_version(onnx::kWrittenOpset);
  model.mutable_graph()->set_name("main");
  const Graph plain = expand_composites(onnx::with_plain_suppression(onnx::with_float_operators(graph)));
  onnx::check_types(plain);
  onnx::write_main_graph(onnx::with_channels_first(plain), model);

  std::vector<OutputFile> files{{path, ""}};
  if (external_data) {
    const std::string location = path.filename().string() + ".data";
    files.push_back({path.parent_path() / location, onnx::move_weights_out(*model.mutable_graph(), location)});
  }
  files.front().bytes = model.SerializeAsString();
  return files;
}

}  // namespace firn
