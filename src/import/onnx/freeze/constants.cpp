#include <algorithm>

#include "import/onnx/freeze/steps.h"

namespace firn::onnx_import {
namespace {

class ConstantFolder {
 public:
  ConstantFolder(GraphProto& graph, Importer& importer, Scope& scope)
      : graph_(graph), importer_(importer), scope_(scope) {}

  void run() {
    NodeList nodes;
    nodes.Swap(graph_.mutable_node());
    importer_.import_initializers(graph_, scope_);
    for (const NodeProto& node : nodes) visit(node);
    drop_unused(graph_);
    const auto reads = count_reads(graph_);
    for (const std::string& name : folded_) {
      if (!reads.contains(name)) continue;
      const Item item = scope_.find(name);
      *graph_.add_initializer() = onnx::to_proto(name, *item.value.constant(), item.data_type);
    }
  }

 private:
  void visit(const NodeProto& node) {
    if (const GraphProto* branch = taken_branch(node)) {
      splice(*branch, node);
      return;
    }
    importer_.import_node(node, scope_);
    if (replace(node)) return;
    NodeProto& kept = *graph_.add_node() = node;
    if (is_operator(node, "CastLike")) make_plain_cast(kept);
    if (dequantizes(node)) dequantized_.insert(node.output().begin(), node.output().end());
  }

  const GraphProto* taken_branch(const NodeProto& node) {
    if (!is_operator(node, "If") || node.input_size() != 1) return nullptr;
    const Value condition = scope_.find(node.input(0)).value;
    if (!condition || condition.constant() == nullptr || condition.type().count() != 1) return nullptr;
    const AttributeProto* branch =
        find_attribute(node, condition.constant()->to_ints().front() != 0 ? "then_branch" : "else_branch");
    return branch != nullptr && branch->g().output_size() == node.output_size() ? &branch->g() : nullptr;
  }

  void splice(const GraphProto& branch, const NodeProto& node) {
    importer_.import_initializers(branch, scope_);
    graph_.mutable_initializer()->MergeFrom(branch.initializer());
    for (const NodeProto& inner : branch.node()) visit(inner);
    for (int i = 0; i < node.output_size(); ++i) visit(identity_node(branch.output(i).name(), node.output(i)));
  }

  /// Folding dequantized weights, or what is made of them, would turn a quantized model into a float one.
  [[nodiscard]] bool dequantizes(const NodeProto& node) const {
    if (is_operator(node, "Shape") || is_operator(node, "Size")) return false;
    return node.op_type() == "DequantizeLinear" || std::ranges::any_of(names_read(node), [&](const std::string& name) {
             const Value value = dequantized_.contains(name) ? scope_.find(name).value : Value();
             return value && value.constant() != nullptr;
           });
  }

  /// A double would come back from the IR rounded, and a string as a number.
  static bool is_foldable(const Item& item) {
    return item.value && item.value.constant() != nullptr && item.data_type != TensorProto::DOUBLE &&
           item.data_type != TensorProto::STRING;
  }

  bool passes_on(const NodeProto& node, const Item& result) {
    if (node.input().empty() || !result.value) return false;
    const Item input = scope_.find(node.input(0));
    // Equal in float32 is not equal in double.
    const bool is_exact = result.data_type != TensorProto::DOUBLE || is_operator(node, "Dropout");
    return is_exact && input.value == result.value && input.data_type == result.data_type;
  }

  /// Does without the node if each result that is read is constant or is the node's input.
  bool replace(const NodeProto& node) {
    if (is_operator(node, "Dropout") && node.input_size() == 1 && node.output_size() == 1) {
      *graph_.add_node() = identity_node(node.input(0), node.output(0));
      return true;
    }
    const bool may_fold = !dequantizes(node);
    std::vector<std::string> constants;
    std::vector<std::string> copies;
    for (const std::string& name : node.output()) {
      if (!importer_.is_read(name)) continue;
      const Item result = scope_.find(name);
      if (may_fold && is_foldable(result)) {
        constants.push_back(name);
      } else if (may_fold && passes_on(node, result)) {
        copies.push_back(name);
      } else {
        return false;
      }
    }
    folded_.insert(folded_.end(), constants.begin(), constants.end());
    for (const std::string& name : copies) *graph_.add_node() = identity_node(node.input(0), name);
    return true;
  }

  /// The second input of CastLike only gives a type, and would keep its producers alive.
  void make_plain_cast(NodeProto& node) {
    const int32_t data_type = node.input_size() == 2 ? scope_.find(node.input(1)).data_type : 0;
    if (data_type == 0) return;
    node.set_op_type("Cast");
    node.mutable_input()->RemoveLast();
    set_integer_attribute(node, "to", data_type);
  }

  GraphProto& graph_;
  Importer& importer_;
  Scope& scope_;
  std::vector<std::string> folded_;
  Names dequantized_;
};

bool is_plain_identity(const NodeProto& node) {
  return is_operator(node, "Identity") && node.input_size() == 1 && node.output_size() == 1;
}

void rename_in_nodes(GraphProto& graph, const std::map<std::string, std::string>& renamed) {
  for (NodeProto& node : *graph.mutable_node()) {
    for_each_name(node, [&](std::string& name) {
      if (const auto entry = renamed.find(name); entry != renamed.end()) name = entry->second;
    });
  }
}

}  // namespace

void fold_constants(GraphProto& graph, Importer& importer, Scope& scope) {
  ConstantFolder(graph, importer, scope).run();
}

void remove_identities(GraphProto& graph) {
  Names outputs;
  for (const ValueInfoProto& output : graph.output()) outputs.insert(output.name());
  std::map<std::string, std::string> sources;   // of the copies that go
  std::map<std::string, std::string> promoted;  // results that take an output's name
  Names computed;
  erase_where(*graph.mutable_node(), [&](const NodeProto& node) {
    if (!is_plain_identity(node)) {
      computed.insert(node.output().begin(), node.output().end());
      return false;
    }
    const auto earlier = sources.find(node.input(0));
    const std::string source = earlier == sources.end() ? node.input(0) : earlier->second;
    if (!outputs.contains(node.output(0))) return sources.emplace(node.output(0), source).second;
    return computed.contains(source) && !outputs.contains(source) && promoted.emplace(source, node.output(0)).second;
  });
  rename_in_nodes(graph, sources);
  rename_in_nodes(graph, promoted);
}

}  // namespace firn::onnx_import
