#include "ir/rewrite.h"

#include <algorithm>

#include "ir/loop.h"

namespace firn {

Value Rewriter::operator[](Value old) {
  Value& copy = copies_.at(old.id());
  if (!copy && old.constant() == nullptr)
    throw internal_error("a value is read before it is copied").at(builder_.origin());
  if (!copy) copy = builder_.constant(*old.constant());
  return copy;
}

Values Rewriter::operator[](const Values& old) {
  Values values;
  for (const Value value : old) values.push_back((*this)[value]);
  return values;
}

void Rewriter::bind(const Values& old, const Values& replacements) {
  if (old.size() != replacements.size()) throw internal_error("wrong number of replacements").at(builder_.origin());
  for (size_t i = 0; i < old.size(); ++i) bind(old[i], replacements[i]);
}

void Rewriter::copy_inputs() {
  for (const Port& input : source_.inputs()) bind(input.value, builder_.input(input.name, input.value.type()));
}

void Rewriter::copy_states() {
  for (const State& state : source_.states()) bind(state.current, builder_.state(state.name, state.initial));
}

Values Rewriter::copy(const Node& node) {
  builder_.set_origin(node.origin);
  Values results = builder_.add_like(node, (*this)[node.inputs]);
  bind(node.outputs, results);
  return results;
}

void Rewriter::copy_outputs() {
  for (const Port& output : source_.outputs()) builder_.output(output.name, (*this)[output.value]);
}

void Rewriter::copy_state_updates() {
  for (const State& state : source_.states()) builder_.update_state((*this)[state.current], (*this)[state.next]);
}

namespace {

void check_replacement(const Node& node, const Values& replacements) {
  for (size_t i = 0; i < replacements.size(); ++i) {
    const Type& before = node.outputs[i].type();
    const Type& after = replacements[i].type();
    if (before.shape != after.shape || before.element() != after.element()) {
      throw internal_error("a pass turned {} into {}", to_string(before), to_string(after)).at(node.origin);
    }
  }
}

bool has_node(const Graph& graph, const std::function<bool(const Node&)>& matches) {
  return std::ranges::any_of(graph.nodes(), [&](const Node* node) {
    const Loop* loop = node->op.as<Loop>();
    return loop != nullptr ? has_node(loop->body, matches) : matches(*node);
  });
}

}  // namespace

Graph rewrite(const Graph& graph, const Rule& rule) {
  Rewriter rewriter(graph);
  rewriter.copy_inputs();
  rewriter.copy_states();
  for (const Node* source : graph.nodes()) {
    Node node = *source;
    if (const Loop* loop = node.op.as<Loop>()) node.op = loop->with_body(rewrite(loop->body, rule));
    rewriter.builder().set_origin(node.origin);
    // Rules compare nodes by address, so they get the graph's own wherever it is unchanged.
    if (const std::optional<Values> replacements = rule(rewriter, node.op.as<Loop>() != nullptr ? node : *source)) {
      rewriter.bind(node.outputs, *replacements);
      check_replacement(node, *replacements);
    } else {
      rewriter.copy(node);
    }
  }
  rewriter.copy_outputs();
  rewriter.copy_state_updates();
  return rewriter.builder().finish();
}

Graph expand_composites(const Graph& graph, const std::function<bool(const Node&)>& keep) {
  const auto expands = [&](const Node& node) { return node.op.is_composite() && !(keep && keep(node)); };
  Graph current = graph;
  while (has_node(current, expands)) {
    current = rewrite(current, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
      if (!expands(node)) return std::nullopt;
      return node.op.expand(rewriter.builder(), rewriter[node.inputs], types_of(node.outputs));
    });
  }
  return current;
}

}  // namespace firn
