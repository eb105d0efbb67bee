// loop(body, steps) -> body, body, ...
#include "passes/loops/unroll_loops.h"

#include "ir/rewrite.h"
#include "ops/build.h"
#include "passes/passes.h"

namespace firn::passes {

Values add_unrolled(Builder& b, const Loop& loop, const Values& inputs) {
  Values arguments = inputs;
  std::vector<Values> sequences(loop.body.outputs().size() - loop.carried, Values(loop.steps));
  for (int64_t turn = 0; turn < loop.steps; ++turn) {
    const int64_t step = loop.reverse ? loop.steps - 1 - turn : turn;
    for (size_t i = loop.carried; i < loop.carried + loop.scanned; ++i) arguments[i] = ops::take(b, inputs[i], 0, step);
    const Values results = b.inline_graph(loop.body, arguments);
    for (size_t i = 0; i < loop.carried; ++i) arguments[i] = results[i];
    for (size_t i = 0; i < sequences.size(); ++i) sequences[i][step] = results[loop.carried + i];
  }
  arguments.resize(loop.carried);
  for (const Values& sequence : sequences) arguments.push_back(ops::stack(b, sequence, 0));
  return arguments;
}

Graph unroll_loops(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    const Loop* loop = node.op.as<Loop>();
    if (loop == nullptr) return std::nullopt;
    return add_unrolled(rewriter.builder(), *loop, rewriter[node.inputs]);
  });
}

}  // namespace firn::passes
