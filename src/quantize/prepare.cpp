#include "quantize/prepare.h"

#include <algorithm>
#include <cmath>

#include "ir/rewrite.h"
#include "ops/build.h"

namespace firn::quantize {
namespace {

/// A pool keeps its input's grid, of which an average over the whole image uses little. A mean has its own.
std::optional<Values> mean_for_global_pool(Rewriter& rewriter, const Node& node, const ops::Pool& pool) {
  const Value input = node.inputs[0];
  const auto covers = [&](const ops::WindowAxis& window, int64_t axis) {
    return node.output().size(axis) == 1 && window.size - window.pad_before >= input.size(axis);
  };
  if (pool.kind != ops::Pool::Kind::average || pool.activation != ops::Activation::none || !covers(pool.window.y, 1) ||
      !covers(pool.window.x, 2)) {
    return std::nullopt;
  }
  return Values{ops::reduce(rewriter.builder(), ops::Reduce::Kind::mean, rewriter[input], {1, 2}, true)};
}

std::optional<Values> product_for_binary(Rewriter& rewriter, const Node& node, const ops::Binary& binary) {
  const Tensor* right = node.inputs[1].constant();
  if (right == nullptr) return std::nullopt;
  Builder& b = rewriter.builder();
  const Value x = rewriter[node.inputs[0]];
  const ops::Binary product{ops::Binary::Kind::mul, binary.activation};
  const auto all = [&](auto holds) { return std::ranges::all_of(right->data<float>(), holds); };
  if (binary.kind == ops::Binary::Kind::div && all([](float y) { return std::isnormal(1 / y); })) {
    return Values{b.add(product, {x, ops::div(b, 1.0, rewriter[node.inputs[1]])})};
  }
  if (binary.kind == ops::Binary::Kind::pow && x.shape() == node.output().shape() &&
      all([](float y) { return y == 2; })) {
    return Values{b.add(product, {x, x})};
  }
  return std::nullopt;
}

}  // namespace

Graph prefer_integer_friendly(const Graph& graph) {
  const auto stays_whole = [](const Node& node) { return node.op.traits().grid != Grid::parts; };
  return rewrite(
      expand_composites(graph, stays_whole), [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
        if (!node.output().type().is_float()) return std::nullopt;
        if (const auto* pool = node.op.as<ops::Pool>()) return mean_for_global_pool(rewriter, node, *pool);
        if (const auto* binary = node.op.as<ops::Binary>()) return product_for_binary(rewriter, node, *binary);
        if (const auto* unary = node.op.as<ops::Unary>(); unary != nullptr && unary->kind == ops::Unary::Kind::neg) {
          return Values{ops::mul(rewriter.builder(), rewriter[node.inputs[0]], -1.0)};
        }
        return std::nullopt;
      });
}

}  // namespace firn::quantize
