#include "ir/verify.h"

#include "ir/loop.h"

namespace firn {
namespace {

void verify_types(const Node& node) {
  const std::vector<Type> inferred = node.op.infer(types_of(node.inputs));
  if (inferred.size() != node.outputs.size()) throw internal_error("wrong number of results").at(node.origin);
  for (size_t i = 0; i < inferred.size(); ++i) {
    const Type& type = node.outputs[i].type();
    const bool rescaled = node.op.rescales() && type.is_quantized() && inferred[i].is_quantized();
    if (type.shape != inferred[i].shape || (!rescaled && type.element() != inferred[i].element())) {
      throw internal_error("a result is {}, but must be {}", to_string(type), to_string(inferred[i])).at(node.origin);
    }
  }
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> defined(graph.value_count());
  const auto define = [&](Value value) {
    if (defined.at(value.id())) throw internal_error("value {} is defined twice", value.id());
    defined[value.id()] = true;
  };
  const auto use = [&](Value value) {
    const bool own = value.id() < graph.value_count() && graph.value(value.id()) == value;
    if (!own || (value.constant() == nullptr && !defined[value.id()])) {
      throw internal_error("value {} is used but not defined", value.id());
    }
  };
  for (const Port& input : graph.inputs()) define(input.value);
  for (const State& state : graph.states()) define(state.current);
  for (const Node* node : graph.nodes()) {
    for (const Value input : node->inputs) use(input);
    verify_types(*node);
    if (const Loop* loop = node->op.as<Loop>()) verify(loop->body);
    for (const Value output : node->outputs) define(output);
  }
  for (const Port& output : graph.outputs()) use(output.value);
  for (const State& state : graph.states()) use(state.next);
}

}  // namespace firn
