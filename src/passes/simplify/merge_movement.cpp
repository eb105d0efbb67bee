// Operators that move data, one after the other -> fewer, or narrower ones:
//
//     slice(slice(x)), pad(pad(x)), reshape(reshape(x)), transpose(transpose(x)), concat(concat(x, y), z) -> one
//     slice(concat(x, y)) -> slice(x)            concat(x[:k], x[k:]) -> x
//     broadcast(x) + y -> x + y                  transpose(dequantize(x)) -> dequantize(transpose(x))
//     transpose(x @ transpose(y)) -> y @ transpose(x)
#include <algorithm>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

// Flattening a long chain of concatenations at every link would take quadratic time.
constexpr size_t kMostMergedParts = 64;

Value add_slice(Builder& b, Value x, const ops::Slice& slice) {
  const bool whole = slice.sizes == x.shape() && std::ranges::all_of(slice.starts, [](int64_t i) { return i == 0; });
  return whole ? x : b.add(slice, {x});
}

/// If all that `slice` takes from the concatenation `joined` lies in one part: that part, with `slice` adjusted.
Value sliced_part(Value joined, ops::Slice& slice) {
  const auto* concat = joined.made_by<ops::Concat>();
  if (concat == nullptr) return {};
  const int64_t axis = concat->axis;
  int64_t first = slice.starts[axis];
  for (const Value part : joined.producer()->inputs) {
    if (first < part.size(axis)) {
      const int64_t last = first + (slice.sizes[axis] - 1) * slice.steps[axis];
      if (last < 0 || last >= part.size(axis)) return {};
      slice.starts[axis] = first;
      return part;
    }
    first -= part.size(axis);
  }
  return {};
}

Value merged_slice(Builder& b, Value x, ops::Slice slice) {
  if (const Value part = sliced_part(x, slice)) x = part;
  if (const auto* inner = x.made_by<ops::Slice>()) {
    for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
      slice.starts[axis] = inner->starts[axis] + slice.starts[axis] * inner->steps[axis];
      slice.steps[axis] = slice.sizes[axis] > 1 ? slice.steps[axis] * inner->steps[axis] : 1;
    }
    x = x.producer()->inputs[0];
  }
  return add_slice(b, x, slice);
}

Value merged_pad(Builder& b, Value x, ops::Pad pad) {
  const auto* inner = x.made_by<ops::Pad>();
  if (inner == nullptr || pad.mode != ops::Pad::Mode::constant) return {};
  if (inner->mode != pad.mode || inner->value != pad.value) return {};
  for (size_t axis = 0; axis < pad.before.size(); ++axis) {
    pad.before[axis] += inner->before[axis];
    pad.after[axis] += inner->after[axis];
  }
  return b.add(pad, {x.producer()->inputs[0]});
}

/// One slice for two that follow each other along `axis` of one tensor; else empty.
Value joined_slices(Builder& b, Value first, Value second, int64_t axis) {
  const auto* head = first.made_by<ops::Slice>();
  const auto* tail = second.made_by<ops::Slice>();
  if (head == nullptr || tail == nullptr || first.producer()->inputs != second.producer()->inputs) return {};
  Shape continuation = head->starts;
  continuation[axis] += head->sizes[axis] * head->steps[axis];
  if (tail->starts != continuation || tail->steps != head->steps) return {};
  ops::Slice both = *head;
  both.sizes[axis] += tail->sizes[axis];
  return add_slice(b, first.producer()->inputs[0], both);
}

Value merged_concat(Rewriter& rewriter, const Node& node, const ops::Concat& concat) {
  Builder& b = rewriter.builder();
  Values parts;
  const auto append = [&](Value part) {
    if (part.size(concat.axis) == 0) return;
    const Value joined = parts.empty() ? Value() : joined_slices(b, parts.back(), part, concat.axis);
    if (joined) parts.pop_back();
    parts.push_back(joined ? joined : part);
  };
  for (const Value old : node.inputs) {
    const Value part = rewriter[old];
    const auto* inner = part.made_by<ops::Concat>();
    if (inner != nullptr && inner->axis == concat.axis && rewriter.source().sole_reader(old) != nullptr &&
        part.producer()->inputs.size() < kMostMergedParts) {
      for (const Value inner_part : part.producer()->inputs) append(inner_part);
    } else {
      append(part);
    }
  }
  return parts.size() == 1 ? parts.front() : b.add(concat, parts);
}

Value without_broadcasts(Builder& b, const Node& node, Values inputs) {
  for (Value& input : inputs) {
    if (input.made_by<ops::Broadcast>() == nullptr) continue;
    const Value repeated = std::exchange(input, input.producer()->inputs[0]);
    Shape shape;
    for (const Value operand : inputs) shape = broadcast_shapes(shape, operand.shape());
    if (shape != node.output().shape()) input = repeated;
  }
  return b.add_like(node, inputs).front();
}

Value merged_rearrangement(Rewriter& rewriter, const Node& node) {
  Builder& b = rewriter.builder();
  const auto rearranged = [&](Value x) {
    const auto* transpose = node.op.as<ops::Transpose>();
    return transpose != nullptr ? ops::transpose(b, x, transpose->permutation)
                                : ops::reshape(b, x, node.output().shape());
  };
  const Value x = rewriter[node.inputs[0]];
  if (!x.type().is_float() || x.made_by<ops::Convert>() == nullptr) return rearranged(x);
  const Value integers = x.producer()->inputs[0];
  if (integers.quant().per_axis()) return rearranged(x);
  const Value moved = rearranged(integers);
  b.set_origin(x.producer()->origin);
  return b.add_like(*x.producer(), {moved}).front();
}

/// Keras's attention multiplies the keys by the queries, and turns the scores round.
Value swapped_product(Rewriter& rewriter, const Node& node) {
  const auto* transpose = node.op.as<ops::Transpose>();
  const Value product = rewriter[node.inputs[0]];
  const auto* matmul = product.made_by<ops::MatMul>();
  if (transpose == nullptr || matmul == nullptr || rewriter.source().sole_reader(node.inputs[0]) == nullptr) return {};
  Axes swap = first_indices(product.rank());
  std::swap(swap[swap.size() - 1], swap[swap.size() - 2]);
  const Values& factors = product.producer()->inputs;
  if (transpose->permutation != swap || (!matmul->transpose_b && factors[1].made_by<ops::Transpose>() == nullptr)) {
    return {};
  }
  Builder& b = rewriter.builder();
  b.set_origin(product.producer()->origin);
  const Value left = matmul->transpose_b ? factors[1] : ops::move_axis(b, factors[1], -1, -2);
  return b.add_like(*product.producer(), ops::MatMul{.transpose_b = true}, {left, factors[0]}).front();
}

Value merged_movement(Rewriter& rewriter, const Node& node) {
  Builder& b = rewriter.builder();
  if (node.output().quant().per_axis()) return {};
  if (const auto* slice = node.op.as<ops::Slice>()) return merged_slice(b, rewriter[node.inputs[0]], *slice);
  if (const auto* pad = node.op.as<ops::Pad>()) return merged_pad(b, rewriter[node.inputs[0]], *pad);
  if (const auto* concat = node.op.as<ops::Concat>()) return merged_concat(rewriter, node, *concat);
  if (const Value product = node.inputs.size() == 1 ? swapped_product(rewriter, node) : Value()) return product;
  if (is_any<ops::Reshape, ops::Transpose>(node.op)) return merged_rearrangement(rewriter, node);
  if (has_reach(node.op, Reach::broadcast)) return without_broadcasts(b, node, rewriter[node.inputs]);
  return {};
}

}  // namespace

Graph merge_movement(const Graph& graph) {
  return rewrite(graph,
                 [](Rewriter& rewriter, const Node& node) { return replace_with(merged_movement(rewriter, node)); });
}

}  // namespace firn::passes
