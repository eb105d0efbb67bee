// loop(dense(x)) -> loop over blocks of steps (loop(dense(block of x))), where the dense layer widens.
//
// The input products of a recurrent layer are several times its input, and often its largest tensor by far. A few
// steps at a time still share each load of the weights.
#include <algorithm>

#include "ir/loop.h"
#include "passes/loops/unroll_loops.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// The dense layer that gives `scanned` and nothing else, if that is larger than the layer's input.
const Node* widening_layer(const Graph& graph, Value scanned) {
  Value product = scanned;
  while (product.made_by<ops::Reshape>() != nullptr && graph.sole_reader(product) != nullptr) {
    product = product.producer()->inputs[0];
  }
  if (product.made_by<ops::Dense>() == nullptr || graph.sole_reader(product) == nullptr) return nullptr;
  const Node* layer = product.producer();
  const bool whole_rows = product.type().count() / product.size(-1) % scanned.size(0) == 0;
  return whole_rows && product.type().bytes() > layer->inputs[0].type().bytes() ? layer : nullptr;
}

int64_t steps_per_block(int64_t steps, int64_t step_bytes, int64_t most_steps) {
  constexpr int64_t kBlockBytes = 1024;
  int64_t block = std::min(std::max<int64_t>(kBlockBytes / step_bytes, 2), most_steps);
  while (steps % block != 0) --block;
  return block;
}

Shape with_leading(Shape shape, int64_t size) {
  shape[0] = size;
  return shape;
}

Replacement block_loop(Rewriter& rewriter, const Node& node, int64_t most_steps) {
  const Loop* loop = node.op.as<Loop>();
  if (loop == nullptr) return std::nullopt;
  const auto is_scanned = [&](size_t i) { return i >= loop->carried && i < loop->carried + loop->scanned; };
  std::vector<const Node*> layers(node.inputs.size());
  int64_t step_bytes = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (is_scanned(i)) layers[i] = widening_layer(rewriter.source(), node.inputs[i]);
    if (layers[i] != nullptr) step_bytes += node.inputs[i].type().bytes() / loop->steps;
  }
  if (step_bytes == 0) return std::nullopt;
  Loop inner = *loop;
  inner.steps = steps_per_block(loop->steps, step_bytes, most_steps);
  const int64_t blocks = loop->steps / inner.steps;
  if (blocks == 1) return std::nullopt;

  Builder& b = rewriter.builder();
  Builder body;
  Values outside;
  Values inside;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Value input = rewriter[layers[i] != nullptr ? layers[i]->inputs[0] : node.inputs[i]];
    outside.push_back(is_scanned(i) ? ops::reshape(b, input, {blocks, -1}) : input);
    Value value = body.input("", is_scanned(i) ? input.type().with_shape({outside.back().size(1)}) : input.type());
    if (const Node* layer = layers[i]) {
      body.set_origin(layer->origin);
      value = body.add_like(
          *layer, {ops::reshape(body, value, {-1, input.size(-1)}), body.constant(*layer->inputs[1].constant()),
                   body.constant(*layer->inputs[2].constant())})[0];
    }
    inside.push_back(is_scanned(i) ? ops::reshape(body, value, with_leading(node.inputs[i].shape(), inner.steps))
                                   : value);
  }
  body.set_origin(node.origin);
  for (const Value result : inner.steps == 1 ? add_unrolled(body, inner, inside) : body.add_many(inner, inside))
    body.output("", result);

  Values results = b.add_many(Loop{body.finish(), blocks, loop->carried, loop->scanned, loop->reverse}, outside);
  for (size_t i = loop->carried; i < results.size(); ++i)
    results[i] = ops::reshape(b, results[i], node.outputs[i].shape());
  return results;
}

}  // namespace

Graph block_loops(const Graph& graph, int64_t most_steps) {
  return rewrite(graph, [=](Rewriter& rewriter, const Node& node) { return block_loop(rewriter, node, most_steps); });
}

}  // namespace firn::passes
