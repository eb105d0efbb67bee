// loop(...).results[-1] -> the loop's last carried value, where the body gives one value for both.
// trim_loops then drops the whole sequence, which is often a recurrent layer's largest tensor.
#include <algorithm>

#include "ir/loop.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// For a sequence that a loop gives, the loop's result that equals step `step` of it; else empty.
Value carried_at_step(Value sequence, int64_t step) {
  const Loop* loop = sequence.made_by<Loop>();
  if (loop == nullptr || step != (loop->reverse ? 0 : loop->steps - 1)) return {};
  const Values& results = sequence.producer()->outputs;
  const size_t index = std::ranges::find(results, sequence) - results.begin();
  if (index < loop->carried) return {};
  for (size_t i = 0; i < loop->carried; ++i) {
    if (loop->body.outputs()[i].value == loop->body.outputs()[index].value) return results[i];
  }
  return {};
}

Replacement read_carried_value(Rewriter& rewriter, const Node& node) {
  const auto* slice = node.op.as<ops::Slice>();
  if (slice == nullptr) return std::nullopt;
  // Batch-first models transpose the sequence, which is a reshape for a batch of 1.
  const Value sliced = rewriter[node.inputs[0]];
  const Node* move = sliced.producer();
  if (move != nullptr && !is_any<ops::Reshape, ops::Transpose>(move->op)) move = nullptr;
  const Value sequence = move != nullptr ? move->inputs[0] : sliced;
  if (sequence.made_by<Loop>() == nullptr || sequence.rank() == 0) return std::nullopt;

  const auto* transpose = move != nullptr ? move->op.as<ops::Transpose>() : nullptr;
  const std::optional<Axes> targets =
      transpose != nullptr ? inverse_order(transpose->permutation) : surviving_axes(sequence.shape(), sliced.shape());
  const int64_t time = targets ? targets->front() : -1;
  if (time < 0 || slice->sizes[time] != 1) return std::nullopt;
  Value last = carried_at_step(sequence, slice->starts[time]);
  if (!last) return std::nullopt;

  Builder& b = rewriter.builder();
  if (transpose != nullptr) last = ops::transpose(b, ops::unsqueeze(b, last, {0}), transpose->permutation);
  Shape shape = sliced.shape();
  shape[time] = 1;
  ops::Slice rest = *slice;
  rest.starts[time] = 0;
  return b.add_many(rest, {ops::reshape(b, last, shape)});
}

}  // namespace

Graph carry_last_steps(const Graph& graph) { return rewrite(graph, read_carried_value); }

}  // namespace firn::passes
