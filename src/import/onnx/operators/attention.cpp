#include <algorithm>
#include <cmath>

#include "import/onnx/operators/shared.h"
#include "ops/composite/attention.h"

namespace firn::onnx_import {
namespace {

/// [batch, steps, heads * size] as [batch, steps, heads, size].
Value split_heads(Site& n, Value x, std::string_view attribute) {
  const int64_t heads = n.integer(attribute);
  if (heads < 1 || x.size(2) % heads != 0) {
    throw invalid("{} is {}, which does not divide {} features", attribute, heads, x.size(2));
  }
  return ops::reshape(n.b, x, {x.size(0), x.size(1), heads, x.size(2) / heads});
}

/// Input `index` as [batch, heads, steps, size].
Value heads_first(Site& n, size_t index, std::string_view attribute) {
  const Value x = n.ranked(index, 3, 4);
  return x.rank() == 4 ? x : ops::transpose(n.b, split_heads(n, x, attribute), {0, 2, 1, 3});
}

Value bias_allowing(Builder& b, Value allowed) {
  return ops::select(b, allowed, b.constant(Tensor::scalar(0)), b.constant(Tensor::scalar(-INFINITY)));
}

/// What is added to the scores of shape [batch, heads, queries, keys]; no value if nothing is.
Value attention_bias(Site& n, const Shape& scores) {
  Value bias;
  const auto include = [&](Value term) { bias = bias ? ops::add(n.b, bias, term) : term; };
  const auto allow = [&](ops::Binary::Kind test, Value x, auto y) {
    include(bias_allowing(n.b, ops::binary(n.b, test, x, y)));
  };
  if (n.has(3)) {
    const Value mask = n.ranked(3, 1, 4);
    const Value term = mask.dtype() == DType::boolean ? bias_allowing(n.b, mask) : ops::cast(n.b, mask, DType::f32);
    const int64_t missing = n.opset >= 24 ? std::max<int64_t>(scores[3] - term.size(-1), 0) : 0;
    include(pad_axis(n.b, term, term.rank() - 1, 0, missing, -INFINITY));
  }
  const Value keys = ops::positions_along(n.b, scores, 3, DType::i64);
  Value queries = ops::add(n.b, ops::positions_along(n.b, scores, 2, DType::i64), n.has(4) ? n[4].size(2) : 0.0);
  if (n.has(6)) {
    const Value lengths = along_axis(n.b, ops::cast(n.b, n[6], DType::i64), 0, 4);
    allow(ops::Binary::Kind::less, keys, lengths);
    queries = ops::add(n.b, queries, ops::sub(n.b, lengths, static_cast<double>(scores[2])));
  }
  const int64_t ahead = n.flag("is_causal") ? 0 : n.integer("right_window_size", -1);
  const int64_t behind = n.integer("left_window_size", -1);
  if (ahead >= 0) allow(ops::Binary::Kind::less_equal, ops::sub(n.b, keys, queries), static_cast<double>(ahead));
  if (behind >= 0) allow(ops::Binary::Kind::less_equal, ops::sub(n.b, queries, keys), static_cast<double>(behind));
  if (bias && broadcast_shapes(scores, bias.shape()) != scores) {
    throw invalid("a mask of shape {} does not fit scores of shape {}", to_string(bias.shape()), to_string(scores));
  }
  return bias;
}

Items import_attention(Site& n) {
  const Value q = heads_first(n, 0, "q_num_heads");
  Value k = heads_first(n, 1, "kv_num_heads");
  Value v = heads_first(n, 2, "kv_num_heads");
  if (n.has(4) != n.has(5)) throw invalid("past_key and past_value must come together");
  if (n.has(4)) {
    k = ops::concat(n.b, {n[4], k}, 2);
    v = ops::concat(n.b, {n[5], v}, 2);
  }
  const ops::AttentionResults results =
      ops::attention(n.b, {q, k, v, n.real("scale", 1 / std::sqrt(static_cast<float>(q.size(3)))), n.real("softcap", 0),
                           attention_bias(n, {q.size(0), q.size(1), q.size(2), k.size(2)})});
  const Values stages = {results.products, results.capped, results.scores, results.weights};
  Value y = results.output;
  if (n[0].rank() == 3)
    y = ops::reshape(n.b, ops::transpose(n.b, y, {0, 2, 1, 3}), {y.size(0), y.size(2), y.size(1) * y.size(3)});
  const int64_t shown = n.integer("qk_matmul_output_mode");
  if (shown < 0 || shown >= std::ssize(stages)) throw invalid("qk_matmul_output_mode is {}", shown);
  return items_of({y, k, v, stages[shown]});
}

Value import_rotary_embedding(Site& n) {
  const bool flat = n.ranked(0, 3, 4).rank() == 3;
  const Value x = flat ? split_heads(n, n[0], "num_heads") : n[0];
  const int64_t rotated = n.integer("rotary_embedding_dim") != 0 ? n.integer("rotary_embedding_dim") : x.size(3);
  if (rotated < 2 || rotated > x.size(3) || rotated % 2 != 0) {
    throw invalid("{} of a head's {} features cannot be rotated", rotated, x.size(3));
  }
  const auto angles = [&](size_t index) {
    const Value by_step =
        n.has(3) ? ops::gather(n.b, n.ranked(index, 2, 2), n.ranked(3, 2, 2), 0) : n.ranked(index, 3, 3);
    return ops::unsqueeze(n.b, ops::slice(n.b, by_step, 2, 0, rotated / 2), {flat ? 2 : 1});
  };
  const Value cosines = angles(1);
  const Value sines = angles(2);
  const bool interleaved = n.flag("interleaved");
  const Value first = interleaved ? ops::slice(n.b, x, 3, 0, rotated, 2) : ops::slice(n.b, x, 3, 0, rotated / 2);
  const Value second = interleaved ? ops::slice(n.b, x, 3, 1, rotated, 2) : ops::slice(n.b, x, 3, rotated / 2, rotated);
  const Value along = ops::mul(n.b, cosines, first);
  const Value across = ops::mul(n.b, sines, first);
  const Values turned{ops::sub(n.b, along, ops::mul(n.b, sines, second)),
                      ops::add(n.b, across, ops::mul(n.b, cosines, second))};
  Value y = interleaved ? ops::reshape(n.b, ops::stack(n.b, turned, 4), {x.size(0), x.size(1), x.size(2), rotated})
                        : ops::concat(n.b, turned, 3);
  if (rotated < x.size(3)) y = ops::concat(n.b, {y, ops::slice(n.b, x, 3, rotated, x.size(3))}, 3);
  return ops::reshape(n.b, y, n[0].shape());
}

constexpr OperatorRow kAttentionRows[] = {
    {"Attention", 23, "Q:F K:F V:F attn_mask:U? past_key:F? past_value:F? nonpad_kv_seqlen:I?@24-",
     "is_causal:int kv_num_heads:int~ left_window_size:int@25- q_num_heads:int~ qk_matmul_output_mode:int "
     "right_window_size:int~@25- scale:float softcap:float softmax_precision:int~",
     import_attention, "", 4},
    {"RotaryEmbedding", 23, "X:F cos_cache:F sin_cache:F position_ids:I?",
     "interleaved:int num_heads:int~ rotary_embedding_dim:int", import_rotary_embedding},
};

}  // namespace

OperatorRows attention_operators() { return kAttentionRows; }

}  // namespace firn::onnx_import
