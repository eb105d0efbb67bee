#include "import/onnx/model/graphs.h"

#include <algorithm>

#include "import/common/options.h"

namespace firn::onnx_import {

std::string domain_name(const std::string& domain) {
  if (domain == "finn.custom_op.general" || domain == "onnx.brevitas") return std::string(kQonnxDomain);
  return domain == "ai.onnx" ? "" : domain;
}

bool is_operator(const NodeProto& node, std::string_view op_type) {
  return node.op_type() == op_type && domain_name(node.domain()).empty();
}

Origin origin_of(const NodeProto& node) {
  if (!node.name().empty()) return {{node.name()}, node.op_type()};
  for (const std::string& output : node.output()) {
    if (!output.empty()) return {{output}, node.op_type()};
  }
  return {{}, node.op_type()};
}

const AttributeProto* find_attribute(const NodeProto& node, std::string_view name) {
  for (const AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

void set_integer_attribute(NodeProto& node, const std::string& name, int64_t value) {
  erase_where(*node.mutable_attribute(), [&](const AttributeProto& old) { return old.name() == name; });
  AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(AttributeProto::INT);
  attribute.set_i(value);
}

NodeProto identity_node(const std::string& input, const std::string& output) {
  NodeProto node;
  node.set_op_type("Identity");
  node.add_input(input);
  node.add_output(output);
  return node;
}

std::optional<Shape> declared_shape(const ValueInfoProto& info) {
  if (!info.type().tensor_type().has_shape()) return std::nullopt;
  Shape shape;
  for (const auto& size : info.type().tensor_type().shape().dim()) {
    shape.push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : kUnknownSize);
  }
  return shape;
}

void for_each_node(NodeList& nodes, const std::function<void(NodeProto&)>& visit) {
  for (NodeProto& node : nodes) {
    visit(node);
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) for_each_node(*attribute.mutable_g()->mutable_node(), visit);
    }
  }
}

void for_each_node(const NodeList& nodes, const std::function<void(const NodeProto&)>& visit) {
  for (const NodeProto& node : nodes) {
    visit(node);
    for (const AttributeProto& attribute : node.attribute()) for_each_node(attribute.g().node(), visit);
  }
}

void for_each_name(NodeProto& node, const std::function<void(std::string&)>& visit) {
  for (auto* names : {node.mutable_input(), node.mutable_output()}) {
    for (std::string& name : *names) {
      if (!name.empty()) visit(name);
    }
  }
  for (AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) for_each_name(*attribute.mutable_g(), visit);
  }
}

void for_each_name(GraphProto& graph, const std::function<void(std::string&)>& visit) {
  for (auto* infos : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (ValueInfoProto& info : *infos) visit(*info.mutable_name());
  }
  for (TensorProto& initializer : *graph.mutable_initializer()) visit(*initializer.mutable_name());
  for (NodeProto& node : *graph.mutable_node()) for_each_name(node, visit);
}

std::vector<std::string> names_read(const NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  std::erase(names, "");
  for (const AttributeProto& attribute : node.attribute()) {
    for (const auto& [name, count] : count_reads(attribute.g())) names.push_back(name);
  }
  return names;
}

std::map<std::string, int64_t> count_reads(const GraphProto& graph) {
  std::map<std::string, int64_t> counts;
  for (const ValueInfoProto& output : graph.output()) ++counts[output.name()];
  for (const NodeProto& node : graph.node()) {
    for (const std::string& name : names_read(node)) ++counts[name];
  }
  return counts;
}

void drop_unused(GraphProto& graph) {
  Names needed;
  for (const ValueInfoProto& output : graph.output()) needed.insert(output.name());
  const auto is_needed = [&](const NodeProto& node) {
    return std::any_of(node.output().begin(), node.output().end(),
                       [&](const std::string& name) { return !name.empty() && needed.contains(name); });
  };
  for (int i = graph.node_size(); i-- > 0;) {
    NodeProto& node = *graph.mutable_node(i);
    if (!is_needed(node)) continue;
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) drop_unused(*attribute.mutable_g());
    }
    for (std::string& name : names_read(node)) needed.insert(std::move(name));
  }
  erase_where(*graph.mutable_node(), [&](const NodeProto& node) { return !is_needed(node); });
  erase_where(*graph.mutable_initializer(), [&](const TensorProto& data) { return !needed.contains(data.name()); });
}

NamePool::NamePool(GraphProto& graph) {
  for_each_name(graph, [&](std::string& name) { taken_.insert(name); });
}

std::string NamePool::fresh(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++suffix_);
  return name;
}

}  // namespace firn::onnx_import
