#include "ir/print.h"

#include "ir/loop.h"
#include "support/text.h"

namespace firn {
namespace {

std::string operand_text(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr) return fmt::format("%{}", value.id());
  if (constant->count() == 1) return fmt::format("{} {}", to_string(value.dtype()), constant->to_floats()[0]);
  return fmt::format("const {}[{}]", to_string(value.dtype()), join(value.shape(), "x"));
}

std::string definition_text(Value value) { return fmt::format("%{}: {}", value.id(), to_string(value.type())); }

std::string list_text(const Values& values, std::string (*text)(Value)) {
  std::vector<std::string> parts;
  for (const Value value : values) parts.push_back(text(value));
  return join(parts);
}

void print_graph(const Graph& graph, const std::string& indent, std::string& text) {
  const auto line = [&](const std::string& content) { text += indent + printable(content) + "\n"; };
  for (const Port& port : graph.inputs()) line(fmt::format("input \"{}\" {}", port.name, definition_text(port.value)));
  for (const State& state : graph.states()) {
    line(fmt::format("state \"{}\" {} <- {}", state.name, definition_text(state.current), operand_text(state.next)));
  }
  for (const Node* node : graph.nodes()) {
    const Loop* loop = node->op.as<Loop>();
    std::string attributes = node->op.attributes();
    if (loop != nullptr) attributes.erase(attributes.find(" body="));  // an address, which differs from run to run
    line(fmt::format("{} = {}({}){}{}  # {}", list_text(node->outputs, definition_text), node->op.name(),
                     list_text(node->inputs, operand_text), attributes.empty() ? "" : " ", attributes,
                     join(node->origin.names)));
    if (loop != nullptr) print_graph(loop->body, indent + "    ", text);
  }
  for (const Port& port : graph.outputs()) line(fmt::format("output \"{}\" {}", port.name, operand_text(port.value)));
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text;
  print_graph(graph, "", text);
  return text;
}

}  // namespace firn
