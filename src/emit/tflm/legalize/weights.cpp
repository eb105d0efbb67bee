// Float layers whose weights lie on an 8-bit grid. TFLM has no hybrid kernels, so the file holds the integers, CAST
// widens a few channels at a time into the arena, and the scales are applied to the sums:
//
//     layer(x, scales * integers, bias)  ->  concat(layer(x, integers, bias / scales), ...) * scales
#include <algorithm>
#include <cmath>

#include "emit/tflm/legalize/rules.h"
#include "ops/product.h"

namespace firn::tflm {
namespace {

/// With fewer weights, in all or for each scale, the added operators take more flash than they save.
constexpr int64_t kLeastWeights = 512;
constexpr int64_t kLeastDepth = 4;

Quant whole_numbers() { return Quant::uniform(1, 0); }

std::optional<ops::Product> hybrid_product(const Node& node) {
  if (!node.op.traits().weighted || !node.inputs[0].type().is_float() || node.inputs[1].quant().empty()) return {};
  std::optional<ops::Product> product = ops::Product::of(node);
  return product && product->weight_bits() <= 8 ? product : std::nullopt;
}

/// A channel of zeros may name any scale, also one that its bias cannot be divided by.
std::vector<float> channel_scales(const ops::Product& product) {
  std::vector<float> scales(product.output_channels, 1);
  for (int64_t channel = 0; channel < product.output_channels; ++channel) {
    for (int64_t index = 0; index < product.depth(); ++index) {
      if (product.weight(channel, index) != 0) scales[channel] = product.weights.quant().scale(channel);
    }
  }
  return scales;
}

/// A part's floats take RAM, and so do the structures of its operators: about as much as 40 weights.
int64_t channels_in_a_part(const ops::Product& product, const Type& input) {
  if (product.groups > 1 || product.channels_inner) return product.output_channels;
  const auto best = static_cast<int64_t>(std::sqrt(40.0 * static_cast<double>(product.weights.count())));
  return std::max<int64_t>(std::max({best, 2 * kLeastWeights, input.count()}) / product.depth(), 1);
}

Tensor integer_weights(const ops::Product& product, int64_t first, int64_t channels) {
  Shape shape = product.weights.shape();
  shape[product.channel_axis()] = channels;
  Tensor part({DType::f32, shape, whole_numbers()});
  const std::span<float> values = part.mutable_data<float>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t index = 0; index < product.depth(); ++index)
      values[product.weight_index(channel, index)] = static_cast<float>(product.weight(first + channel, index));
  }
  return part;
}

}  // namespace

bool has_integers_as_weights(const Node& node) {
  return node.inputs[1].quant() == whole_numbers() && hybrid_product(node);
}

Value mend_weights(const Site& site) {
  const std::optional<ops::Product> product = hybrid_product(site.node);
  if (!product || product->weights.quant() == whole_numbers()) return {};
  if (product->weights.count() < kLeastWeights || product->depth() < kLeastDepth) return {};
  const std::vector<float> scales = channel_scales(*product);
  std::vector<float> biases = product->bias.to_floats();
  std::ranges::transform(biases, scales, biases.begin(), std::divides());
  if (!std::ranges::all_of(biases, [](float bias) { return std::isfinite(bias); })) return {};

  Builder& b = site.b;
  const Op plain = site.node.op.with(ops::Activation::none);
  const int64_t step = channels_in_a_part(*product, site.inputs[0].type());
  Values parts;
  for (int64_t first = 0; first < product->output_channels; first += step) {
    const int64_t channels = std::min(step, product->output_channels - first);
    const Tensor bias = Tensor::from_floats({channels}, {biases.begin() + first, biases.begin() + first + channels});
    parts.push_back(
        b.add(plain, {site.inputs[0], b.constant(integer_weights(*product, first, channels)), b.constant(bias)}));
  }
  const bool is_uniform = std::ranges::count(scales, scales[0]) == std::ssize(scales);
  const Tensor factors =
      is_uniform ? Tensor::from_floats({1}, {scales[0]}) : Tensor::from_floats({std::ssize(scales)}, scales);
  return b.add(ops::Binary{ops::Binary::Kind::mul, product->activation},
               {ops::concat(b, parts, -1), b.constant(factors)});
}

}  // namespace firn::tflm
