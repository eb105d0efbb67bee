#include "ops/composite/attention.h"

#include <algorithm>
#include <cmath>

#include "ops/compose.h"

namespace firn::ops {
namespace {

Value for_each_query_head(Builder& b, Value x, Value queries) {
  if (x.rank() != 4 || queries.rank() != 4 || x.size(1) == queries.size(1)) return x;
  if (x.size(1) == 0 || queries.size(1) % x.size(1) != 0) {
    throw error("bad-shape", "{} query heads cannot share {} others", queries.size(1), x.size(1));
  }
  return repeat_elements(b, x, 1, queries.size(1) / x.size(1));
}

/// Zeros where the softmax gave NaN.
Value without_blind_queries(Builder& b, Value weights, Value bias) {
  const Value blind = binary(b, Binary::Kind::equal, reduce(b, Reduce::Kind::max, bias, {-1}, true), -INFINITY);
  if (blind.constant() != nullptr && std::ranges::count(blind.constant()->to_ints(), 1) == 0) return weights;
  return select(b, blind, scalar_like(b, weights, 0), weights);
}

}  // namespace

AttentionResults attention(Builder& b, const Attention& layer) {
  AttentionResults r;
  // On the queries, the scale folds into the layer that makes them.
  r.products = b.add(MatMul{.transpose_b = true},
                     {mul(b, layer.queries, layer.scale), for_each_query_head(b, layer.keys, layer.queries)});
  r.capped = layer.cap > 0 ? mul(b, unary(b, Unary::Kind::tanh, div(b, r.products, layer.cap)), layer.cap) : r.products;
  r.scores = layer.bias ? add(b, r.capped, layer.bias) : r.capped;
  r.weights = masked_softmax(b, r.scores, layer.mask);
  if (layer.bias) r.weights = without_blind_queries(b, r.weights, layer.bias);
  if (layer.mask && layer.zero_masked) r.weights = select(b, layer.mask, r.weights, scalar_like(b, r.weights, 0));
  r.output = matmul(b, r.weights, for_each_query_head(b, layer.values, layer.queries));
  return r;
}

Value masked_softmax(Builder& b, Value scores, Value mask) {
  constexpr double kExcluded = -1e9;  // as in Keras; being finite, it makes a row without any place uniform
  return softmax(b, mask ? select(b, mask, scores, scalar_like(b, scores, kExcluded)) : scores, -1);
}

}  // namespace firn::ops
