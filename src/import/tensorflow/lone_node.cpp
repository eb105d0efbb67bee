#include "import/tensorflow/lone_node.h"

#include <google/protobuf/util/json_util.h>

#include "import/tensorflow/graph/wire.pb.h"
#include "import/tensorflow/operators/rules.h"

namespace firn::tensorflow {

Values import_lone_node(Builder& b, const std::string& op, const std::map<std::string, std::string>& attributes,
                        const Values& inputs) {
  const OperatorRule rule = find_rule(op);
  if (rule == nullptr) throw error("unsupported", "the TensorFlow operator {} is not supported here", op);
  Dataflow graph;
  Operation node{.name = b.origin().name(), .op = op};
  for (const auto& [key, json] : attributes) {
    auto value = std::make_shared<wire::AttrValue>();
    if (!google::protobuf::util::JsonStringToMessage(json, value.get()).ok()) {
      throw error("bad-model", "the attribute \"{}\" of the {} is malformed", key, op);
    }
    node.attributes.all()[key] = std::move(value);
  }
  Items items;
  for (const Value input : inputs) {
    node.inputs.push_back(graph.add({.op = "Placeholder"}));
    items.push_back(Item::of(input));
  }
  Values results;
  for (const Item& item : rule({b, node, items, graph, [&](Ref ref) { return items.at(ref.node); }}).items) {
    if (!item.value) break;
    results.push_back(item.value);
  }
  if (results.empty()) throw error("unsupported", "the TensorFlow operator {} is not supported here", op);
  return results;
}

}  // namespace firn::tensorflow
