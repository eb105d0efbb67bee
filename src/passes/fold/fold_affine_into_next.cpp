// layer(x * s + t, w, b) -> layer(x, w * s, b + w . t), for float convolutions and dense layers.
// A shift folds only where every output sees every tap: padding stays zero, and is not shifted.
#include <algorithm>
#include <cmath>

#include "passes/fold/affine.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

// An output channel's weights share one scale once quantized. Factors further apart than this would cost the
// smaller ones most of their bits.
constexpr double kWidestScaleSpread = 8;

bool scales_are_alike(const Affine& affine) {
  double least = INFINITY;
  double greatest = 0;
  for (const double scale : affine.scales) {
    least = std::min(least, std::abs(scale));
    greatest = std::max(greatest, std::abs(scale));
  }
  return greatest <= least * kWidestScaleSpread;
}

/// Whether this standardizes an input that lies many deviations from zero, as air pressure does. Such an input has few
/// steps on a grid that includes zero, so the quantizer must be able to round it afterwards instead.
bool centres_distant_input(const Affine& affine) {
  constexpr double kMostDeviations = 8;
  Value source = affine.input;
  while (source.made_by<ops::Reshape>() != nullptr) source = source.producer()->inputs[0];
  const bool is_scaled = std::ranges::any_of(affine.scales, [](double scale) { return scale != 1; });
  return source.producer() == nullptr && is_scaled && affine.largest_shift() > kMostDeviations;
}

bool sees_every_tap(const Node& layer) {
  const ops::Window* window = layer.op.part<ops::Window>();
  if (window == nullptr) return is_any<ops::Dense>(layer.op);
  const auto inside = [&](const ops::WindowAxis& along, int64_t axis) {
    return along.pad_before == 0 &&
           along.input_index(layer.output().size(axis) - 1, along.size - 1) < layer.inputs[0].size(axis);
  };
  return inside(window->y, 1) && inside(window->x, 2);
}

/// The affine chain that only `layer` reads, also through a reshape that keeps the channels in step.
std::optional<Affine> affine_before(const Graph& graph, const Node& layer) {
  Value x = layer.inputs[0];
  if (graph.sole_reader(x) != nullptr && x.made_by<ops::Reshape>() != nullptr) x = x.producer()->inputs[0];
  if (graph.sole_reader(x) == nullptr) return std::nullopt;
  std::optional<Affine> affine = affine_chain(graph, x);
  if (affine && layer.inputs[0].size(-1) % std::ssize(affine->scales) != 0) return std::nullopt;
  return affine;
}

/// The output channel and the input channel of a layer's weight.
std::pair<int64_t, int64_t> channels_of_weight(const Node& layer, bool depthwise, int64_t groups, int64_t index) {
  const Shape& shape = layer.inputs[1].shape();
  const int64_t column = index % shape.back();
  if (depthwise) return {column, column / (shape.back() / layer.inputs[0].shape().back())};
  const int64_t output = index / (layer.inputs[1].constant()->count() / shape.front());
  return {output, output / (shape.front() / groups) * shape.back() + column};
}

Replacement fold_into_next(Rewriter& rewriter, const Node& layer) {
  if (!is_float_layer(layer) || !layer.inputs[1].quant().empty()) return std::nullopt;
  const std::optional<Affine> affine = affine_before(rewriter.source(), layer);
  if (!affine || !owns_weights(rewriter.source(), layer)) return std::nullopt;
  if (affine->largest_shift() > kLargestMovableShift || (affine->has_shift() && !sees_every_tap(layer)))
    return std::nullopt;
  if (centres_distant_input(*affine)) return std::nullopt;
  const bool depthwise = is_any<ops::DepthwiseConv>(layer.op);
  if (!depthwise && !scales_are_alike(*affine)) return std::nullopt;

  const auto* conv = layer.op.as<ops::Conv>();
  Tensor weights = *layer.inputs[1].constant();
  const std::span<const float> old_bias = layer.inputs[2].constant()->data<float>();
  std::vector<double> sums(old_bias.begin(), old_bias.end());
  int64_t index = 0;
  for (float& weight : weights.mutable_data<float>()) {
    const auto [output, input] = channels_of_weight(layer, depthwise, conv != nullptr ? conv->groups : 1, index++);
    sums[output] += weight * affine->shift(input);
    weight = static_cast<float>(weight * affine->scale(input));
  }
  const Tensor bias = Tensor::from_floats(layer.inputs[2].shape(), {sums.begin(), sums.end()});
  if (!all_finite(weights) || !all_finite(bias)) return std::nullopt;

  Builder& b = rewriter.builder();
  const Value x = ops::reshape(b, rewriter[affine->input], layer.inputs[0].shape());
  set_fused_origin(b, layer, *layer.inputs[0].producer());
  return b.add_many(layer.op, {x, b.constant(weights), b.constant(bias)});
}

}  // namespace

Graph fold_affine_into_next(const Graph& graph) { return rewrite(graph, fold_into_next); }

}  // namespace firn::passes
