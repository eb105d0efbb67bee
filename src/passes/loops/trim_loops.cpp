// Drops the results of a loop that nothing reads, and the inputs that only they need. A carried value that never
// changes becomes invariant, an input that is one constant at every step moves into the body, and a loop of one step
// becomes its body.
#include <algorithm>

#include "ir/loop.h"
#include "passes/loops/unroll_loops.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

bool is_passed_on(const Loop& loop, size_t index) {
  return index < loop.carried && loop.body.outputs()[index].value == loop.body.inputs()[index].value;
}

/// Marks the body's values that the `wanted` results depend on, in this step or an earlier one.
std::vector<bool> needed_in_body(const Loop& loop, const std::vector<bool>& wanted) {
  const Graph& body = loop.body;
  Values next_of(body.value_count());
  for (size_t i = 0; i < loop.carried; ++i) next_of[body.inputs()[i].value.id()] = body.outputs()[i].value;
  Values pending;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) pending.push_back(i < loop.carried ? body.inputs()[i].value : body.outputs()[i].value);
  }
  std::vector<bool> needed(body.value_count());
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (needed[value.id()]) continue;
    needed[value.id()] = true;
    if (next_of[value.id()]) pending.push_back(next_of[value.id()]);
    if (const Node* node = value.producer()) pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return needed;
}

/// The constant that the body finds as its input `index` at every step, if there is one.
std::optional<Tensor> constant_at_every_step(const Loop& loop, size_t index, Value outer) {
  if (outer.constant() == nullptr || (index < loop.carried && !is_passed_on(loop, index))) return std::nullopt;
  if (index < loop.carried || index >= loop.carried + loop.scanned) return *outer.constant();
  const std::string_view bytes = outer.constant()->bytes();
  const size_t step = bytes.size() / loop.steps;
  if (bytes.substr(step) != bytes.substr(0, bytes.size() - step)) return std::nullopt;
  return Tensor::from_bytes(loop.body.inputs()[index].value.type(), bytes.substr(0, step));
}

/// The indices of the inputs and results that stay, in their new order.
struct KeptPorts {
  std::vector<size_t> carried;
  std::vector<size_t> scanned;
  std::vector<size_t> invariant;
  std::vector<size_t> results;
};

KeptPorts kept_ports(const Loop& loop, const Values& inputs, const std::vector<bool>& wanted) {
  const std::vector<bool> needed = needed_in_body(loop, wanted);
  KeptPorts kept;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!needed[loop.body.inputs()[i].value.id()] || constant_at_every_step(loop, i, inputs[i])) continue;
    if (i >= loop.carried + loop.scanned || is_passed_on(loop, i)) {
      kept.invariant.push_back(i);
    } else {
      (i < loop.carried ? kept.carried : kept.scanned).push_back(i);
    }
  }
  kept.results = kept.carried;
  for (size_t i = loop.carried; i < wanted.size(); ++i) {
    if (wanted[i]) kept.results.push_back(i);
  }
  return kept;
}

Value zeros_like(Builder& b, Value value) { return b.constant(Tensor(value.type())); }

Replacement trim_loop(Rewriter& rewriter, const Node& node) {
  const Loop* loop = node.op.as<Loop>();
  if (loop == nullptr) return std::nullopt;
  Builder& b = rewriter.builder();
  const Values inputs = rewriter[node.inputs];
  if (loop->steps == 1) return add_unrolled(b, *loop, inputs);

  std::vector<bool> wanted;
  for (const Value result : node.outputs) {
    wanted.push_back(rewriter.source().is_result(result) || !rewriter.source().readers(result).empty());
  }
  const KeptPorts kept = kept_ports(*loop, inputs, wanted);

  Builder body;
  Values arguments(inputs.size());
  Values outer_inputs;
  for (const std::vector<size_t>* group : {&kept.carried, &kept.scanned, &kept.invariant}) {
    for (const size_t i : *group) {
      arguments[i] = body.input(loop->body.inputs()[i].name, loop->body.inputs()[i].value.type());
      outer_inputs.push_back(inputs[i]);
    }
  }
  // The other inputs that are not constant only feed what finish() drops.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (arguments[i]) continue;
    const std::optional<Tensor> constant = constant_at_every_step(*loop, i, inputs[i]);
    arguments[i] = constant ? body.constant(*constant) : body.state("", Tensor(loop->body.inputs()[i].value.type()));
  }
  const Values next = body.inline_graph(loop->body, arguments);
  for (const size_t i : kept.results) body.output(loop->body.outputs()[i].name, next[i]);

  Values results(node.outputs.size());
  if (!kept.results.empty()) {
    const Loop trimmed{body.finish(), loop->steps, kept.carried.size(), kept.scanned.size(), loop->reverse};
    const Values computed = b.add_many(trimmed, outer_inputs);
    for (size_t i = 0; i < computed.size(); ++i) results[kept.results[i]] = computed[i];
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) results[i] = is_passed_on(*loop, i) ? inputs[i] : zeros_like(b, node.outputs[i]);
  }
  return results;
}

}  // namespace

Graph trim_loops(const Graph& graph) { return rewrite(graph, trim_loop); }

}  // namespace firn::passes
