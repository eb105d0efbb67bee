#include "import/tensorflow/graph/dataflow.h"

#include <algorithm>
#include <charconv>

#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {

bool Operation::is(std::initializer_list<std::string_view> ops) const {
  for (const std::string_view candidate : ops) {
    if (candidate == op) return true;
  }
  return false;
}

Ref Operation::input(size_t index) const {
  if (index >= inputs.size()) {
    throw error("bad-graph", "the node has {} inputs, but needs at least {}", inputs.size(), index + 1)
        .at(origin())
        .help("the graph is damaged; export it again");
  }
  return inputs[index];
}

DataType Operation::output_type(int32_t port) const {
  for (const char* key : {"output_types", "component_types", "Tout", "dtypes", "T"}) {
    const std::vector<DataType> types = attributes.types(key);
    if (port < std::ssize(types)) return types[port];
  }
  if (is({"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "All", "Any"}) ||
      op.starts_with("Logical")) {
    return DataType::boolean;
  }
  if (is({"ArgMax", "ArgMin"})) return attributes.type("output_type", DataType::i64);
  if (is({"Shape", "Size", "Rank"})) return attributes.type("out_type", DataType::i32);
  if (is({"DecodeJpeg", "DecodePng", "DecodeImage"})) return attributes.type("dtype", DataType::u8);
  if (is({"ComplexAbs", "Real", "Imag", "Angle"})) return attributes.type("Tout", DataType::f32);
  if (op == "Complex") return attributes.type("Tout", DataType::complex64);
  if (is({"RFFT", "RFFT2D", "FFT", "IFFT"})) return attributes.type("Tcomplex", DataType::complex64);
  if (op == "DecodeWav" && port == 1) return DataType::i32;
  if (is({"ResizeBilinear", "ResizeBicubic", "ResizeArea", "ScaleAndTranslate"})) return DataType::f32;
  for (const char* key : {"dtype", "DstT", "out_type", "Tparams", "element_dtype", "T"}) {
    if (attributes.has(key)) return attributes.type(key);
  }
  return DataType::f32;
}

void Operation::become_identity(Ref source, DataType type) {
  op = "Identity";
  inputs = {source};
  attributes = typed(type);
}

void Operation::become_constant(const RawTensor& value) {
  op = "Const";
  inputs.clear();
  attributes = Attributes().set_type("dtype", value.type).set_tensor("value", value);
}

Attributes typed(DataType type) { return Attributes().set_type("T", type); }

Ref Dataflow::add(Operation node) {
  if (size() >= limits::kNodes) {
    throw error("limit", "the graph has more than {} nodes", with_commas(limits::kNodes)).help("use a smaller model");
  }
  has_suppression_ = has_suppression_ || is_suppression(node);
  nodes_.push_back(std::move(node));
  return {size() - 1, 0};
}

Ref Dataflow::add_constant(std::string name, const RawTensor& value) {
  const Ref ref = add({.name = std::move(name)});
  nodes_.back().become_constant(value);
  return ref;
}

void Dataflow::redirect(const std::function<Ref(Ref)>& replacement) {
  for (Operation& node : nodes_) {
    for (Ref& input : node.inputs) input = replacement(input);
  }
}

Ref Dataflow::source_of(Ref ref) const {
  // Bounded, since a damaged graph may have a cycle.
  for (NodeId step = 0; step < size() && nodes_[ref.node].op == "Identity"; ++step) ref = nodes_[ref.node].input(0);
  return ref;
}

std::vector<NodeId> dependencies_of(const Operation& node, Edges edges) {
  std::vector<NodeId> ids;
  for (const Ref input : node.inputs) ids.push_back(input.node);
  if (edges == Edges::all) ids.insert(ids.end(), node.controls.begin(), node.controls.end());
  return ids;
}

std::vector<NodeId> needed(const Dataflow& graph, std::span<const Ref> roots, const Dependencies& dependencies) {
  enum class Mark : uint8_t { unseen, open, done };
  struct Visit {
    NodeId id;
    std::vector<NodeId> waits_for;
    size_t next = 0;
  };
  std::vector<Mark> marks(graph.size(), Mark::unseen);
  std::vector<NodeId> order;
  std::deque<NodeId> starts;
  for (const Ref root : roots) starts.push_back(root.node);
  std::vector<Visit> path;
  const auto enter = [&](NodeId id) {
    if (marks[id] == Mark::open) {
      throw error("bad-graph", "the node depends on its own result")
          .at(graph[id].origin())
          .help("the graph is damaged; export it again");
    }
    if (marks[id] == Mark::done) return;
    marks[id] = Mark::open;
    path.push_back({id, dependencies(id)});
  };
  for (; !starts.empty(); starts.pop_front()) {
    enter(starts.front());
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next == visit.waits_for.size()) {
        marks[visit.id] = Mark::done;
        order.push_back(visit.id);
        path.pop_back();
      } else if (const NodeId id = visit.waits_for[visit.next++]; graph[id].op == "NextIteration") {
        starts.push_back(id);
      } else {
        enter(id);
      }
    }
  }
  return order;
}

std::vector<NodeId> needed(const Dataflow& graph, std::span<const Ref> roots, Edges edges) {
  return needed(graph, roots, [&](NodeId id) { return dependencies_of(graph[id], edges); });
}

std::pair<std::string, int32_t> split_tensor_name(std::string_view name) {
  constexpr int32_t kMostPorts = 1 << 16;
  const size_t colon = name.rfind(':');
  if (colon != std::string_view::npos) {
    int32_t port = 0;
    const char* end = name.data() + name.size();
    const auto [stop, status] = std::from_chars(name.data() + colon + 1, end, port);
    if (status == std::errc() && stop == end && port >= 0 && port < kMostPorts) {
      return {std::string(name.substr(0, colon)), port};
    }
  }
  return {std::string(name), 0};
}

bool is_variable(const Operation& node) { return node.is({"Variable", "VariableV2", "VarHandleOp"}); }

bool is_random(const Operation& node) {
  return node.is({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2", "RandomStandardNormal",
                  "StatelessRandomNormal", "StatelessRandomNormalV2", "TruncatedNormal", "RandomUniformInt",
                  "StatelessRandomUniformIntV2"});
}

bool is_suppression(const Operation& node) { return node.op.starts_with("NonMaxSuppression"); }

bool is_batch_norm(const Operation& node) {
  return node.is({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"});
}

bool is_layer(const Operation& node) {
  return node.is({"Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "MatMul"});
}

}  // namespace firn::tensorflow
