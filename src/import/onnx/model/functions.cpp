#include <algorithm>
#include <tuple>

#include "import/onnx/model/model.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

/// Puts the caller's attributes, or the function's defaults, where the body refers to them.
void bind_attributes(NodeList& body, const NodeProto& call, const FunctionProto& function) {
  for (NodeProto& node : body) {
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) bind_attributes(*attribute.mutable_g()->mutable_node(), call, function);
        continue;
      }
      const AttributeProto* value = find_attribute(call, attribute.ref_attr_name());
      for (const AttributeProto& fallback : function.attribute_proto()) {
        if (value == nullptr && fallback.name() == attribute.ref_attr_name()) value = &fallback;
      }
      if (value == nullptr) continue;
      const std::string name = attribute.name();
      attribute = *value;
      attribute.set_name(name);
    }
    erase_where(*node.mutable_attribute(), [](const AttributeProto& left) { return !left.ref_attr_name().empty(); });
  }
}

class FunctionInliner {
 public:
  explicit FunctionInliner(ModelProto& model) : names_(*model.mutable_graph()) {
    for (const FunctionProto& function : model.functions()) {
      functions_[{domain_name(function.domain()), function.name(), function.overload()}] = &function;
    }
  }

  void expand(NodeList& nodes, int64_t depth) {
    NodeList source;
    source.Swap(&nodes);
    for (NodeProto& node : source) append(node, nodes, depth);
  }

 private:
  void append(NodeProto& node, NodeList& nodes, int64_t depth) {
    if (depth > limits::kNesting) {
      throw error("limit", "functions and subgraphs nest over {} deep, or a function calls itself", limits::kNesting)
          .at(origin_of(node))
          .help("export the model without functions");
    }
    const auto function = functions_.find({domain_name(node.domain()), node.op_type(), node.overload()});
    if (function != functions_.end()) {
      for (NodeProto& inner : instantiate(*function->second, node)) append(inner, nodes, depth + 1);
      return;
    }
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) expand(*attribute.mutable_g()->mutable_node(), depth + 1);
    }
    *nodes.Add() = std::move(node);
  }

  void check_call(const FunctionProto& function, const NodeProto& call) {
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
      throw error("bad-node", "the call has {} inputs and {} outputs, but the function has {} and {}",
                  call.input_size(), call.output_size(), function.input_size(), function.output_size())
          .at(origin_of(call))
          .help("export the model again");
    }
    nodes_ += function.node_size() + 1;
    bytes_ += static_cast<int64_t>(function.ByteSizeLong() + call.ByteSizeLong() * function.node_size());
    if (nodes_ > limits::kNodes || bytes_ > limits::kFileBytes) {
      throw error("limit", "the model is too large once its functions are inlined").help("use a smaller model");
    }
  }

  NodeList instantiate(const FunctionProto& function, const NodeProto& call) {
    check_call(function, call);
    const std::string prefix = origin_of(call).name() + "/";
    std::map<std::string, std::string> renamed;
    for (int i = 0; i < function.input_size(); ++i) {
      renamed[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
    // A result that the body computes takes the caller's name; one that it only passes on needs an Identity.
    std::vector<int> passed_on;
    for (int i = 0; i < call.output_size(); ++i) {
      if (!call.output(i).empty() && !renamed.emplace(function.output(i), call.output(i)).second)
        passed_on.push_back(i);
    }
    NodeList body = function.node();
    for (NodeProto& node : body) {
      if (!node.name().empty()) node.set_name(prefix + node.name());
      for_each_name(node, [&](std::string& name) {
        const auto [entry, is_new] = renamed.try_emplace(name);
        if (is_new) entry->second = names_.fresh(prefix + name);
        name = entry->second;
      });
    }
    bind_attributes(body, call, function);
    for (const int i : passed_on) *body.Add() = identity_node(renamed[function.output(i)], call.output(i));
    return body;
  }

  std::map<std::tuple<std::string, std::string, std::string>, const FunctionProto*> functions_;
  NamePool names_;
  int64_t nodes_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace

void inline_functions(ModelProto& model) {
  if (model.functions().empty()) return;
  FunctionInliner(model).expand(*model.mutable_graph()->mutable_node(), 0);
  // ONNX demands that a function's opsets mean the same as the model's, but the model need not import them all.
  for (const FunctionProto& function : model.functions()) {
    for (const auto& opset : function.opset_import()) {
      if (opset_version(model, domain_name(opset.domain())) == 0) *model.add_opset_import() = opset;
    }
  }
  model.clear_functions();
}

}  // namespace firn::onnx_import
