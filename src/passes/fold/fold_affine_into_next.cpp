// layer(x * s + t, w, b) -> layer(x, w * s, b + w . t), for float convolutions and dense layers.
// A shift folds only where every output sees every tap: padding stays zero, and is not shifted.
#include <algorithm>
#include <cmath>

#include "ops/product.h"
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

/// The affine chain that only `layer` reads, also through a reshape that keeps the channels in step.
std::optional<Affine> affine_before(const Graph& graph, const Node& layer) {
  Value x = layer.inputs[0];
  if (graph.sole_reader(x) != nullptr && x.made_by<ops::Reshape>() != nullptr) x = x.producer()->inputs[0];
  if (graph.sole_reader(x) == nullptr) return std::nullopt;
  std::optional<Affine> affine = affine_chain(graph, x);
  if (affine && layer.inputs[0].size(-1) % std::ssize(affine->scales) != 0) return std::nullopt;
  return affine;
}

Replacement fold_into_next(Rewriter& rewriter, const Node& layer) {
  if (!is_float_layer(layer) || !layer.inputs[1].quant().empty()) return std::nullopt;
  const std::optional<Affine> affine = affine_before(rewriter.source(), layer);
  if (!affine || !owns_weights(rewriter.source(), layer)) return std::nullopt;
  const std::optional<ops::Product> product = ops::Product::of(layer);
  if (!product || affine->largest_shift() > kLargestMovableShift || centres_distant_input(*affine)) return std::nullopt;
  const bool sees_every_tap = product->form != ops::Product::Form::transposed && !product->is_padded();
  if (affine->has_shift() && !sees_every_tap) return std::nullopt;
  if (product->form != ops::Product::Form::depthwise && !scales_are_alike(*affine)) return std::nullopt;

  Tensor weights = product->weights;
  const std::span<float> data = weights.mutable_data<float>();
  const std::span<const float> old_bias = product->bias.data<float>();
  std::vector<double> sums(old_bias.begin(), old_bias.end());
  for (int64_t output = 0; output < product->output_channels; ++output) {
    for (int64_t index = 0; index < product->depth(); ++index) {
      float& weight = data[product->weight_index(output, index)];
      const int64_t input = product->input_channel(output, index);
      sums[output] += weight * affine->shift(input);
      weight = static_cast<float>(weight * affine->scale(input));
    }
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
