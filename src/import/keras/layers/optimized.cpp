// Layers inside the Model Optimization Toolkit's wrappers. Each converts a copy of its layer with changed kernels.
#include <algorithm>
#include <cmath>

#include "import/keras/layers/shared.h"
#include "import/keras/toolkit.h"
#include "ops/trained_grid.h"

namespace firn::keras {
namespace {

Layer wrapped_layer(Call& call) {
  if (call.layer.children.size() != 1) call.option("layer").expected("a layer");
  return call.layer.children.front();
}

Tensor& kernel_at(const WeightPlace& place) {
  if (place.index >= place.layer->weights.size()) throw error("bad-weights", "the file lacks the layer's kernel");
  return place.layer->weights[place.index];
}

/// The wrappers call their layer's code directly, so no mask comes out of them.
Signals unmasked_results(Call& call, const Layer& inner) {
  Signals results = call.forward_to(inner);
  for (Signal& result : results) result.mask = {};
  return results;
}

Signals annotated_layer(Call& call) {
  call.ignore({"quantize_config"});  // for quantize_apply(), which has not been called
  return unmasked_results(call, wrapped_layer(call));
}

Signals pruned_layer(Call& call) {
  call.ignore({"pruning_schedule", "block_size", "block_pooling_type", "sparsity_m_by_n"});
  Layer inner = wrapped_layer(call);
  for (const WeightPlace& place : treated_kernels(call.layer, inner)) {
    Tensor& kernel = kernel_at(place);
    kernel = *ops::mul(call.b, call.b.constant(kernel), call.weight(kernel.shape())).constant();
    call.weight({});  // the threshold
  }
  call.weight({});  // the step
  return unmasked_results(call, inner);
}

/// Each weight becomes its nearest centroid; there may be a row of those for each index of the last axis. With
/// `keeps_zeros`, the centroid nearest to zero is zero, and keeps the weights that `indices` gives it.
void snap_to_centroids(Tensor& kernel, const Tensor& centroids, const Tensor& indices, bool keeps_zeros) {
  const int64_t count = centroids.shape().back();
  if (centroids.count() == 0) throw error("bad-weights", "the layer has no centroids");
  const std::span<float> weights = kernel.mutable_data<float>();
  const int64_t rows = centroids.count() / count;
  for (int64_t channel = 0; channel < rows; ++channel) {
    const std::span<const float> stored = centroids.data<float>().subspan(channel * count, count);
    std::vector<float> row(stored.begin(), stored.end());
    const auto nearest = [&](float x) {
      return std::ranges::min_element(row, {}, [&](float c) { return std::abs(x - c); });
    };
    const auto zero = static_cast<float>(nearest(0) - row.begin());
    if (keeps_zeros) *nearest(0) = 0;
    for (int64_t i = channel; i < kernel.count(); i += rows) {
      weights[i] = keeps_zeros && indices.data<float>()[i] == zero ? 0 : *nearest(weights[i]);
    }
  }
}

Signals clustered_layer(Call& call) {
  constexpr int64_t kMostClusters = 4096;
  call.ignore({"cluster_centroids_init", "cluster_gradient_aggregation"});
  Layer inner = wrapped_layer(call);
  const int64_t count = call.required("number_of_clusters").integer();
  const bool keeps_zeros = call.option("preserve_sparsity").flag_or(false);
  const bool by_channel = call.option("cluster_per_channel").flag_or(false) && inner.class_name.starts_with("Conv2D");
  if (count > kMostClusters) throw call.unsupported(fmt::format("number_of_clusters={}", count));
  if (by_channel && inner.config["data_format"].string == "channels_first") {
    throw call.unsupported("cluster_per_channel with the channels first");
  }
  const std::vector<WeightPlace> places = treated_kernels(call.layer, inner);
  Values centroids;
  for (const WeightPlace& place : places) {
    const int64_t channels = call.b.constant(kernel_at(place)).size(-1);
    centroids.push_back(call.weight(by_channel ? Shape{channels, count} : Shape{count}));
  }
  for (size_t i = 0; i < places.size(); ++i) {
    Tensor& kernel = kernel_at(places[i]);
    snap_to_centroids(kernel, *centroids[i].constant(), *call.weight(kernel.shape()).constant(), keeps_zeros);
  }
  return unmasked_results(call, inner);
}

/// Rounds `x` to the range in the next two weights.
Value rounded_to_next_range(Call& call, Value x, int64_t bits, bool narrow, bool by_channel = false) {
  const Shape shape = by_channel ? Shape{x.size(-1)} : Shape{};
  std::vector<float> lows = call.weight(shape).constant()->to_floats();
  std::vector<float> highs = call.weight(shape).constant()->to_floats();
  return ops::round_to_ranges(call.b, x, {std::move(lows), std::move(highs), bits, narrow});
}

Signals quantized_layer(Call& call) {
  Builder& b = call.b;
  Layer inner = wrapped_layer(call);
  const Rounding rounding = rounding_of(call.layer);
  const bool by_channel = call.option("quantize_config").class_name().ends_with("BitConvQuantizeConfig");
  call.weight({});  // the step
  for (const WeightPlace& place : treated_kernels(call.layer, inner)) {
    Tensor& kernel = kernel_at(place);
    kernel = *rounded_to_next_range(call, b.constant(kernel), rounding.kernel_bits, true, by_channel).constant();
  }
  if (!rounding.activation.is_null()) inner.config.erase("activation");
  Signals results = unmasked_results(call, inner);
  Value& y = results.front().value;
  if (rounding.before_activation) y = rounded_to_next_range(call, y, rounding.activation_bits, false);
  y = activate(b, rounding.activation, y, false);
  if (rounding.after_activation) y = rounded_to_next_range(call, y, rounding.activation_bits, false);
  if (rounding.output) y = rounded_to_next_range(call, y, rounding.activation_bits, false);
  return results;
}

bool has_trained_range(const Config& quantizer) {
  const std::string name = quantizer.class_name();
  return name == "AllValuesQuantizer" || name == "MovingAverageQuantizer" || name == "LastValueQuantizer";
}

/// What quantize_model() puts after the inputs.
Signals quantize_layer(Call& call) {
  const Config& quantizer = call.option("quantizer");
  const Config& options = quantizer["config"];
  const bool narrow = options["narrow_range"].flag_or(false);
  Value x = call.only_input().value;
  if (has_trained_range(quantizer)) {
    x = rounded_to_next_range(call, x, options["num_bits"].integer(), narrow, options["per_axis"].flag_or(false));
  } else if (quantizer.class_name() == "FixedQuantizer") {
    // It takes a number of bits, and always uses 8.
    const auto bound = [&](std::string_view name) { return std::vector{static_cast<float>(options[name].number())}; };
    x = ops::round_to_ranges(call.b, x, {bound("init_min"), bound("init_max"), 8, narrow});
  } else if (!quantizer.is_null() && quantizer.class_name() != "NoQuantizer") {
    throw call.unsupported(fmt::format("the quantizer {}", quantizer.class_name()));
  }
  call.weight({});  // the step
  return {x};
}

WeightCount quantize_layer_weights(const Config& config) {
  return {0, has_trained_range(config["quantizer"]) ? 3U : 1U};
}

}  // namespace

std::span<const LayerKind> optimized_layers() {
  static constexpr LayerKind kinds[] = {
      {"PruneLowMagnitude", pruned_layer},
      {"ClusterWeights ClusterWeightsRNN ClusterWeightsMHA", clustered_layer},
      {"QuantizeWrapper QuantizeWrapperV2", quantized_layer},
      {"QuantizeAnnotate", annotated_layer},
      {"QuantizeLayer", quantize_layer, Masking::own, quantize_layer_weights},
  };
  return kinds;
}

}  // namespace firn::keras
