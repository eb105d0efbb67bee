// --inputs and --outputs.
#include <algorithm>

#include "import/onnx/model/model.h"

namespace firn::onnx_import {
namespace {

std::vector<std::string> tensor_names(const GraphProto& graph) {
  std::vector<std::string> names;
  for (const ValueInfoProto& input : graph.input()) names.push_back(input.name());
  for (const TensorProto& initializer : graph.initializer()) names.push_back(initializer.name());
  for (const NodeProto& node : graph.node()) names.insert(names.end(), node.output().begin(), node.output().end());
  std::erase(names, "");
  return names;
}

/// A tensor's own name, or `node` or `node:K` for a node's output; "" if there is none.
std::string tensor_named(const GraphProto& graph, const std::vector<std::string>& tensors, const std::string& name) {
  for (const std::string& tensor : tensors) {
    if (name == tensor) return tensor;
  }
  for (const std::string& tensor : tensors) {
    if (name == tensor + ":0" || name + ":0" == tensor) return tensor;
  }
  for (const NodeProto& node : graph.node()) {
    for (int i = 0; i < node.output_size() && !node.name().empty(); ++i) {
      if (name == node.name() || name == fmt::format("{}:{}", node.name(), i)) return node.output(i);
    }
  }
  return "";
}

ValueInfoProto declaration_of(const GraphProto& graph, const std::string& name) {
  for (const auto* infos : {&graph.input(), &graph.output(), &graph.value_info()}) {
    for (const ValueInfoProto& info : *infos) {
      if (info.name() == name) return info;
    }
  }
  ValueInfoProto info;
  info.set_name(name);
  return info;
}

google::protobuf::RepeatedPtrField<ValueInfoProto> chosen_tensors(const GraphProto& graph, std::string_view option,
                                                                  const std::vector<std::string>& names,
                                                                  Diagnostics& diagnostics) {
  const std::vector<std::string> tensors = tensor_names(graph);
  google::protobuf::RepeatedPtrField<ValueInfoProto> chosen;
  Names seen;
  bool all_found = true;
  for (const std::string& name : names) {
    const std::string tensor = tensor_named(graph, tensors, name);
    if (!tensor.empty() && seen.insert(tensor).second) {
      *chosen.Add() = declaration_of(graph, tensor);
      continue;
    }
    all_found = false;
    diagnostics.add(tensor.empty() ? unknown_name(option, name, tensors)
                                   : error("bad-option", "{} names \"{}\" twice", option, tensor).help("name it once"));
  }
  if (!all_found) throw AlreadyReported();
  return chosen;
}

}  // namespace

void select_outputs(GraphProto& graph, const std::vector<std::string>& outputs, Diagnostics& diagnostics) {
  if (!outputs.empty()) *graph.mutable_output() = chosen_tensors(graph, "--outputs", outputs, diagnostics);
}

void select_inputs(GraphProto& graph, const std::vector<std::string>& inputs, Diagnostics& diagnostics) {
  auto chosen = chosen_tensors(graph, "--inputs", inputs, diagnostics);
  Names names;
  for (const ValueInfoProto& input : chosen) names.insert(input.name());
  for (const ValueInfoProto& input : graph.input()) {
    if (!names.contains(input.name())) *chosen.Add() = input;
  }
  NamePool pool(graph);
  for (NodeProto& node : *graph.mutable_node()) {
    for (std::string& output : *node.mutable_output()) {
      if (names.contains(output)) output = pool.fresh(output);
    }
  }
  erase_where(*graph.mutable_initializer(), [&](const TensorProto& data) { return names.contains(data.name()); });
  graph.mutable_input()->Swap(&chosen);
}

}  // namespace firn::onnx_import
