// Attention layers.
#include <algorithm>
#include <cmath>

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

/// [queries, keys], true where the key is from `before` places before the query to `after` places after it.
Value band_mask(Builder& b, int64_t queries, int64_t keys, int64_t before, int64_t after) {
  std::vector<int64_t> allowed(element_count({queries, keys}));
  for (int64_t i = 0; i < std::ssize(allowed); ++i) {
    const int64_t ahead = i % keys - i / keys;
    allowed[i] = ahead >= -before && ahead <= after ? 1 : 0;
  }
  return ops::int_constant(b, {queries, keys}, allowed, DType::boolean);
}

Value causal_mask(Builder& b, int64_t queries, int64_t keys) { return band_mask(b, queries, keys, queries, 0); }

/// An argument of a multi-head layer, with the mask that is given for it or that it carries.
Signal attention_operand(Call& call, size_t position, std::string_view name) {
  const Signals given = call.signals(call.argument(position, {name}));
  const Config& mask = call.keyword(fmt::format("{}_mask", name));
  if (given.empty()) return {};
  if (given[0].value.rank() < 3) throw error("bad-shape", "the {} needs batch, step and feature axes", name);
  if (call.is_keras3() && call.layer.class_name == "MultiHeadAttention") {
    call.conversion.stripped_of_mask.insert(given[0].value.id());
  }
  return {ops::cast(call.b, given[0].value, DType::f32),
          mask.is_null() ? given[0].mask : ops::cast(call.b, call.tensor(mask), DType::boolean)};
}

/// [batch, ..., features] -> [batch, heads, steps, size], where the steps are all the axes between.
Value project_to_heads(Call& call, Value x, int64_t heads, int64_t size, double scale = 1) {
  Builder& b = call.b;
  const Value kernel = ops::reshape(b, call.weight({x.size(-1), heads, size}), {x.size(-1), -1});
  Value bias = call.bias({heads, size});
  if (bias) bias = ops::mul(b, ops::reshape(b, bias, {-1}), scale);
  const Value projected = ops::dense(b, x, ops::transpose(b, ops::mul(b, kernel, scale), {1, 0}), bias);
  return ops::transpose(b, ops::reshape(b, projected, {x.size(0), -1, heads, size}), {0, 2, 1, 3});
}

/// The reverse: to the leading axes of `query`, followed by `features`.
Value project_from_heads(Call& call, Value attended, Value query, const Shape& features) {
  Builder& b = call.b;
  const int64_t width = attended.size(1) * attended.size(3);
  Shape kernel_shape = {attended.size(1), attended.size(3)};
  kernel_shape.insert(kernel_shape.end(), features.begin(), features.end());
  const Value kernel = ops::transpose(b, ops::reshape(b, call.weight(kernel_shape), {width, -1}), {1, 0});
  Value bias = call.bias(features);
  if (bias) bias = ops::reshape(b, bias, {-1});
  const Value joined = ops::reshape(b, ops::transpose(b, attended, {0, 2, 1, 3}), {query.size(0), -1, width});
  Shape shape(query.shape().begin(), query.shape().end() - 1);
  shape.insert(shape.end(), features.begin(), features.end());
  return ops::reshape(b, ops::dense(b, joined, kernel, bias), shape);
}

/// The option "attention_axes". The other axes before the features count as part of the batch.
class AttentionAxes {
 public:
  AttentionAxes(Call& call, Value query) : b_(call.b) {
    const Config& given = call.option("attention_axes");
    Axes attended;
    for (int64_t axis = 1; given.is_null() && axis < query.rank() - 1; ++axis) attended.push_back(axis);
    for (const int64_t axis : given.is_null() ? Axes{} : given.integers()) {
      // Newer versions save no negative axis. Older ones count from the end of the projection, which also has heads.
      attended.push_back(normalize_axis(axis, query.rank() + 1));
    }
    const Axes sorted = sorted_axes(attended, query.rank() + 1);
    if (sorted.empty() || sorted.front() == 0 || sorted.back() >= query.rank() - 1) {
      throw call.unsupported("attention along the batch, the heads or the features");
    }
    for (int64_t axis = 0; axis < query.rank() - 1; ++axis) {
      if (std::ranges::binary_search(sorted, axis)) continue;
      order_.push_back(axis);
      batch_.push_back(query.size(axis));
    }
    order_.insert(order_.end(), attended.begin(), attended.end());
  }

  /// -> [batch, attended axes..., features]
  [[nodiscard]] Value gathered(Value x) const {
    Axes order = order_;
    order.push_back(std::ssize(order_));
    return ops::merge_leading(b_, ops::transpose(b_, x, order), std::ssize(batch_));
  }
  /// The reverse, with any number of feature axes.
  [[nodiscard]] Value scattered(Value y) const {
    y = ops::reshape(b_, y, with_batch(Shape(y.shape().begin() + 1, y.shape().end())));
    Axes inverse(y.rank());
    for (int64_t i = 0; i < y.rank(); ++i) inverse[i < std::ssize(order_) ? order_[i] : i] = i;
    return ops::transpose(b_, y, inverse);
  }
  /// As Keras has them, from the gathered query and key.
  [[nodiscard]] Shape scores_shape(int64_t heads, Value query, Value key) const {
    Shape shape = {heads};
    for (const Value x : {query, key}) shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end() - 1);
    return with_batch(shape);
  }

 private:
  [[nodiscard]] Shape with_batch(Shape rest) const {
    rest.insert(rest.begin(), batch_.begin(), batch_.end());
    return rest;
  }

  Builder& b_;
  Axes order_;
  Shape batch_;
};

/// Broadcasts to [batch, heads, queries, keys]; none if nothing is masked. `scores` is the shape that Keras gives
/// those.
Value multi_head_mask(Call& call, const Signal& query, const Signal& value, const Signal& key, const Shape& scores) {
  Builder& b = call.b;
  Value mask = query.mask ? ops::unsqueeze(b, query.mask, {-1}) : Value();
  if (const Value keys = both_masks(b, value.mask, key.mask)) mask = both_masks(b, mask, ops::unsqueeze(b, keys, {-2}));
  if (call.keyword("use_causal_mask").flag_or(false)) {
    mask = both_masks(b, mask, causal_mask(b, query.value.size(1), value.value.size(1)));
  }
  if (const Config& window = call.option("sliding_window"); !window.is_null()) {
    const int64_t reach = window.integer() - 1;
    mask = both_masks(b, mask, band_mask(b, query.value.size(1), value.value.size(1), reach, reach));
  }
  if (mask && scores.size() != 4) throw call.unsupported("a mask of steps, for inputs of more than three axes");
  if (mask && mask.rank() == 3) mask = ops::unsqueeze(b, mask, {1});
  const Config& given = call.keyword("attention_mask");
  if (given.is_null()) return mask;
  Value allowed = ops::cast(b, call.tensor(given), DType::boolean);
  const int64_t head_axis = -2 * (query.value.rank() - 2) - 1;
  while (allowed.rank() < std::ssize(scores)) allowed = ops::unsqueeze(b, allowed, {head_axis});
  if (scores.size() == 4) return both_masks(b, mask, allowed);
  const int64_t keys = element_count(Shape(key.value.shape().begin() + 1, key.value.shape().end() - 1));
  return ops::reshape(b, ops::broadcast_to(b, allowed, scores), {key.value.size(0), scores.end()[head_axis], -1, keys});
}

struct HeadSizes {
  int64_t query_heads = 0;
  int64_t key_heads = 0;
  int64_t key = 0;
  int64_t value = 0;
};

Signals attend_with_heads(Call& call, const HeadSizes& sizes) {
  Builder& b = call.b;
  call.ignore({"query_shape", "key_shape", "value_shape", "flash_attention"});
  Signal query = attention_operand(call, 0, "query");
  Signal value = attention_operand(call, 1, "value");
  Signal key = attention_operand(call, 2, "key");
  if (!query.value || !value.value) throw error("bad-model", "the layer needs a query and a value");
  if (!key.value) key = value;
  const AttentionAxes axes(call, query.value);
  for (Signal* operand : {&query, &value, &key}) operand->value = axes.gathered(operand->value);
  const Shape scores = axes.scores_shape(sizes.query_heads, query.value, key.value);
  if (sizes.key_heads < 1 || sizes.query_heads % sizes.key_heads != 0) throw error("bad-model", "bad numbers of heads");

  const double scale = 1 / std::sqrt(static_cast<double>(sizes.key));
  const Value queries = project_to_heads(call, query.value, sizes.query_heads, sizes.key, scale);
  const Value keys = project_to_heads(call, key.value, sizes.key_heads, sizes.key);
  const Value values = project_to_heads(call, value.value, sizes.key_heads, sizes.value);
  const bool returns_scores = call.keyword("return_attention_scores").flag_or(false);
  // Off its fast path, Keras 3 gives a query that may see nothing weights of zero instead of equal ones.
  const bool zero_masked = call.is_keras3() && (returns_scores || call.option("dropout").number_or(0) > 0);
  const ops::AttentionResults attended = ops::attention(b, {.queries = queries,
                                                            .keys = keys,
                                                            .values = values,
                                                            .mask = multi_head_mask(call, query, value, key, scores),
                                                            .zero_masked = zero_masked});

  const Config& features = call.option("output_shape");
  const Value output = project_from_heads(call, attended.output, query.value,
                                          features.is_null() ? Shape{query.value.size(-1)} : features.integers());
  Signals results = {{axes.scattered(output), query.mask}};
  if (returns_scores) results.emplace_back(ops::reshape(b, attended.weights, scores));
  return results;
}

Signals multi_head_attention_layer(Call& call) {
  const int64_t heads = call.required("num_heads").integer();
  const int64_t key = call.required("key_dim").integer();
  return attend_with_heads(call, {heads, heads, key, call.option("value_dim").integer_or(key)});
}

Signals grouped_query_attention_layer(Call& call) {
  const int64_t size = call.required("head_dim").integer();
  return attend_with_heads(
      call, {call.required("num_query_heads").integer(), call.required("num_key_value_heads").integer(), size, size});
}

/// [batch, queries, keys], for Attention and AdditiveAttention.
Value single_head_scores(Call& call, Value query, Value key) {
  Builder& b = call.b;
  const bool is_additive = call.layer.class_name == "AdditiveAttention";
  const std::string mode = call.option("score_mode").text_or("dot");
  const bool has_scale = call.option("use_scale").flag_or(is_additive);
  const Value scale = has_scale ? call.weight(is_additive ? Shape{query.size(-1)} : Shape{}) : Value();
  const auto scaled = [&](Value x) { return scale ? ops::mul(b, x, scale) : x; };
  if (!is_additive && mode == "dot") return scaled(b.add(ops::MatMul{.transpose_b = true}, {query, key}));
  const Value queries = ops::unsqueeze(b, query, {-2});

  const Value sums = ops::add(b, queries, ops::unsqueeze(b, key, {-3}));
  if (is_additive) return ops::reduce(b, ReduceKind::sum, scaled(ops::unary(b, UnaryKind::tanh, sums)), {-1}, false);
  if (mode != "concat") throw call.unsupported(fmt::format("score_mode=\"{}\"", mode));
  const Value scores = ops::reduce(b, ReduceKind::sum, ops::unary(b, UnaryKind::tanh, scaled(sums)), {-1}, false);
  return ops::mul(b, scores, call.weight({}));
}

Signals single_head_attention_layer(Call& call) {
  Builder& b = call.b;
  Signals inputs = call.inputs();
  if (inputs.size() != 2 && inputs.size() != 3) throw error("bad-model", "the layer takes a query, a value and a key");
  const std::vector<Config>& masks = call.keyword("mask").items;
  for (size_t i = 0; i < masks.size() && i < 2; ++i) {
    if (!masks[i].is_null()) inputs[i].mask = ops::cast(b, call.tensor(masks[i]), DType::boolean);
  }
  const Signal query = inputs[0];
  const Signal value = inputs[1];
  const Value scores = single_head_scores(call, query.value, inputs.back().value);

  Value mask = value.mask ? ops::unsqueeze(b, value.mask, {-2}) : Value();
  const bool was_causal = call.option("causal").flag_or(false);  // an option before Keras 2.10
  if (call.keyword("use_causal_mask").flag_or(false) || was_causal) {
    mask = both_masks(b, mask, causal_mask(b, scores.size(-2), scores.size(-1)));
  }
  Value weights = ops::masked_softmax(b, scores, mask);
  if (value.mask && call.is_keras3()) weights = ops::select(b, mask, weights, ops::scalar_like(b, weights, 0));
  Signals results = {{where_unmasked(b, query.mask, ops::matmul(b, weights, value.value), 0), query.mask}};
  if (call.keyword("return_attention_scores").flag_or(false)) results.emplace_back(weights);
  return results;
}

WeightCount single_head_weights(const Config& config) {
  return {(config["use_scale"].flag_or(false) ? 1U : 0U) + (config["score_mode"].string == "concat" ? 1U : 0U)};
}

}  // namespace

std::span<const LayerKind> attention_layers() {
  static constexpr LayerKind kinds[] = {
      {"MultiHeadAttention", multi_head_attention_layer, Masking::own, kernels_and_bias<4, 4>},
      {"GroupedQueryAttention", grouped_query_attention_layer, Masking::own, kernels_and_bias<4, 4>},
      {"Attention AdditiveAttention", single_head_attention_layer, Masking::own, single_head_weights},
  };
  return kinds;
}

}  // namespace firn::keras
