// layer(x, w, b) * s + t -> layer(x, w * s, b * s + t), for float convolutions and dense layers.
#include <algorithm>
#include <cmath>

#include "passes/fold/affine.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// The grid of weights whose channels, along `axis`, are multiplied by `affine`. A negative factor negates the
/// integers, which scaled_weights() must allow.
std::optional<Quant> scaled_grid(const Tensor& weights, int64_t axis, const Affine& affine) {
  const Quant& grid = weights.quant();
  if (grid.per_axis() && grid.axis != axis) return std::nullopt;
  const int64_t count = std::max(std::ssize(grid.scales), std::ssize(affine.scales));
  Quant scaled{.axis = count > 1 ? axis : 0, .bits = grid.bits};
  for (int64_t channel = 0; channel < count; ++channel) {
    const double factor = affine.scale(channel);
    const auto scale = static_cast<float>(grid.scale(channel) * (factor == 0 ? 1 : std::abs(factor)));
    if (!std::isnormal(scale) || (factor < 0 && grid.zero_point(channel) != 0)) return std::nullopt;
    if (factor < 0) scaled.bits = 0;  // int4 cannot negate -8
    scaled.scales.push_back(scale);
    scaled.zero_points.push_back(grid.zero_point(channel));
  }
  return scaled;
}

/// Nothing if the weights have a grid and would leave it.
std::optional<Tensor> scaled_weights(const Tensor& weights, int64_t axis, const Affine& affine) {
  const bool on_grid = !weights.quant().empty();
  const std::optional<Quant> grid = on_grid ? scaled_grid(weights, axis, affine) : Quant();
  if (!grid) return std::nullopt;
  Tensor result = weights.viewed_as({DType::f32, weights.shape(), *grid});
  const int64_t stride = strides_of(weights.shape())[axis];
  const int64_t channels = weights.shape()[axis];
  int64_t index = 0;
  for (float& weight : result.mutable_data<float>()) {
    const int64_t channel = index++ / stride % channels;
    const double factor = affine.scale(channel);
    if (!on_grid || factor == 0) {
      weight = static_cast<float>(weight * factor);
      continue;
    }
    const double level = std::round(weight / weights.quant().scale(channel));
    if (factor < 0 && level < -INT8_MAX) return std::nullopt;
    weight = static_cast<float>((factor < 0 ? -level : level) * grid->scale(channel));
  }
  return result;
}

Tensor shifted_bias(const Tensor& bias, const Affine& affine) {
  std::vector<float> values = bias.to_floats();
  for (size_t o = 0; o < values.size(); ++o)
    values[o] = static_cast<float>(values[o] * affine.scale(o) + affine.shift(o));
  return Tensor::from_floats(bias.shape(), values);
}

/// The layer of `graph` from which a chain of affine nodes leads to `value`, looking back a few steps.
const Node* layer_before(Value value) {
  constexpr int kLongestChain = 16;
  for (int step = 0; step < kLongestChain && value.producer() != nullptr; ++step) {
    const Node& node = *value.producer();
    if (is_float_layer(node)) return &node;
    if (!is_any<ops::Binary>(node.op)) break;
    value = node.inputs[node.inputs[0].constant() != nullptr ? 1 : 0];
  }
  return nullptr;
}

/// Nothing unless the layer's own activation lets `affine` through, as a ReLU does a positive factor.
std::optional<ops::Activation> activation_after_folding(const Node& layer, const Node& node, const Affine& affine) {
  using enum ops::Activation;
  if (activation_of(layer.op) == none) return activation_of(node.op);
  const bool positive =
      !affine.has_shift() && std::ranges::all_of(affine.scales, [](double scale) { return scale > 0; });
  return positive && activation_of(layer.op) == relu && activation_of(node.op) == none ? std::optional(relu)
                                                                                       : std::nullopt;
}

Replacement fold_into_previous(Rewriter& rewriter, const Node& node) {
  const std::optional<Affine> affine = as_affine(node);
  if (!affine || rewriter.source().sole_reader(affine->input) == nullptr) return std::nullopt;
  const Node* layer = rewriter[affine->input].producer();
  if (layer == nullptr || !is_float_layer(*layer)) return std::nullopt;
  const std::optional<ops::Activation> activation = activation_after_folding(*layer, node, *affine);
  if (!activation) return std::nullopt;

  std::optional<Tensor> weights = *layer->inputs[1].constant();
  if (std::ranges::any_of(affine->scales, [](double scale) { return scale != 1; })) {
    const Node* original = layer_before(affine->input);
    if (original == nullptr || !owns_weights(rewriter.source(), *original)) return std::nullopt;
    weights = scaled_weights(*weights, is_any<ops::DepthwiseConv>(layer->op) ? 3 : 0, *affine);
  }
  const Tensor bias = shifted_bias(*layer->inputs[2].constant(), *affine);
  if (!weights || !all_finite(*weights) || !all_finite(bias)) return std::nullopt;

  Builder& b = rewriter.builder();
  set_fused_origin(b, *layer, node);
  return b.add_many(layer->op.with(*activation), {layer->inputs[0], b.constant(*weights), b.constant(bias)});
}

}  // namespace

Graph fold_affine_into_previous(const Graph& graph) { return rewrite(graph, fold_into_previous); }

}  // namespace firn::passes
