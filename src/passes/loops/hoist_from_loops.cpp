// Computes before a loop what is the same at every step.
//
// A dense layer on a scanned input moves out too, to run on all steps at once, but only if its result takes no more
// RAM than the input that it replaces: it does the same arithmetic in either place.
#include <algorithm>

#include "ir/loop.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// For each value of a loop's body, by id, what stands for it outside: itself if it is invariant, all its steps if it
/// is scanned. Empty for constants, and for what only the body can compute.
struct Outside {
  Values invariant;
  Values scanned;
  bool hoisted_any = false;

  [[nodiscard]] bool has(Value value) const { return invariant[value.id()] || scanned[value.id()]; }
};

bool is_narrowing_dense(const Graph& body, const Node& node, const Outside& outside) {
  if (!is_any<ops::Dense>(node.op)) return false;
  const Value x = node.inputs[0];
  return outside.scanned[x.id()] && body.sole_reader(x) != nullptr && node.output().type().bytes() <= x.type().bytes();
}

Outside compute_outside(Builder& b, const Loop& loop, const Values& inputs) {
  const Graph& body = loop.body;
  Outside outside{Values(body.value_count()), Values(body.value_count())};
  for (size_t i = loop.carried; i < inputs.size(); ++i) {
    (i < loop.carried + loop.scanned ? outside.scanned : outside.invariant)[body.inputs()[i].value.id()] = inputs[i];
  }
  for (const Node* node : body.nodes()) {
    const bool invariant = std::ranges::all_of(
        node->inputs, [&](Value x) { return x.constant() != nullptr || outside.invariant[x.id()]; });
    if (!invariant && !is_narrowing_dense(body, *node, outside)) continue;
    Values& known = invariant ? outside.invariant : outside.scanned;
    Values arguments;
    for (const Value x : node->inputs)
      arguments.push_back(x.constant() != nullptr ? b.constant(*x.constant()) : known[x.id()]);
    b.set_origin(node->origin);
    const Values results = b.add_like(*node, arguments);
    for (size_t i = 0; i < results.size(); ++i) known[node->outputs[i].id()] = results[i];
    outside.hoisted_any = true;
  }
  return outside;
}

Replacement hoist_from_loop(Rewriter& rewriter, const Node& node) {
  const Loop* loop = node.op.as<Loop>();
  if (loop == nullptr) return std::nullopt;
  const Graph& body = loop->body;
  Values inputs = rewriter[node.inputs];
  const Outside outside = compute_outside(rewriter.builder(), *loop, inputs);
  if (!outside.hoisted_any) return std::nullopt;

  Rewriter inner(body);
  inputs.resize(loop->carried);
  for (size_t i = 0; i < loop->carried; ++i) {
    const Port& port = body.inputs()[i];
    inner.bind(port.value, inner.builder().input(port.name, port.value.type()));
  }
  const auto stays = [&](const Node* reader) { return !outside.has(reader->output()); };
  const auto pass_in = [&](const Values& known) {
    for (size_t id = 0; id < known.size(); ++id) {
      const Value value = body.value(id);
      if (!known[id] || (!body.is_result(value) && std::ranges::none_of(body.readers(value), stays))) continue;
      inner.bind(value, inner.builder().input(fmt::format("input_{}", inputs.size()), value.type()));
      inputs.push_back(known[id]);
    }
  };
  pass_in(outside.scanned);
  const size_t scanned = inputs.size() - loop->carried;
  pass_in(outside.invariant);
  for (const Node* step : body.nodes()) {
    if (stays(step)) inner.copy(*step);
  }
  inner.copy_outputs();

  rewriter.builder().set_origin(node.origin);
  return rewriter.builder().add_many(Loop{inner.builder().finish(), loop->steps, loop->carried, scanned, loop->reverse},
                                     inputs);
}

}  // namespace

Graph hoist_from_loops(const Graph& graph) { return rewrite(graph, hoist_from_loop); }

}  // namespace firn::passes
