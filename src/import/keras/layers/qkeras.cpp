// QKeras's layers. Each is a layer of Keras whose weights pass through quantizers.
#include "import/keras/layers/quantizers.h"
#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

/// The names in the options "NAME_quantizer", in the order of the layer's weights.
std::vector<std::string> quantized_weight_names(const Layer& layer) {
  std::vector<std::string> names;
  for (const std::string name :
       {"depthwise", "pointwise", "kernel", "recurrent", "bias", "gamma", "beta", "mean", "variance"}) {
    const Config& has_it = layer.config[name == "gamma" ? "scale" : name == "beta" ? "center" : ""];
    if (layer.config.has(name + "_quantizer") && has_it.flag_or(true)) names.push_back(name);
    if (name == "depthwise" && !names.empty() && !layer.config.has("pointwise_quantizer")) return {name, "bias"};
  }
  return names;
}

/// The layer of Keras that computes the same.
Layer plain_layer(Layer layer) {
  for (Layer& child : layer.children) child = plain_layer(std::move(child));
  if (!layer.class_name.starts_with('Q')) return layer;
  layer.class_name.erase(0, 1);
  const std::vector<std::string> names = quantized_weight_names(layer);
  for (size_t i = 0; i < names.size() && i < layer.weights.size(); ++i) {
    const Config& quantizer = layer.config[names[i] + "_quantizer"];
    Builder scratch;
    if (quantizer.is_null()) continue;
    layer.weights[i] = *apply_quantizer(scratch, quantizer, scratch.constant(layer.weights[i])).constant();
  }
  for (Config& option : layer.config.items) {
    // QKeras has a function of its own by this name. The ranges only bound the weights in training.
    if (option.key.ends_with("activation") && option.string == "hard_sigmoid") option.string = "qkeras.hard_sigmoid";
    if (option.key.ends_with("_range") || (option.key.ends_with("_quantizer") && option.key != "state_quantizer")) {
      option.kind = Config::Kind::null;
    }
  }
  return layer;
}

Signals converted_as_plain(Call& call, const Layer& layer) {
  call.ignore_all_options();
  call.ignore_weights();
  return call.forward_to(plain_layer(layer));
}

Signals qkeras_layer(Call& call) { return converted_as_plain(call, call.layer); }

/// Its sum is multiplied by the quantized reciprocal of the number of cells.
Signals qkeras_pooling_layer(Call& call) {
  Builder& b = call.b;
  Layer pool = call.layer;
  pool.config.erase("activation");
  Value y = converted_as_plain(call, pool).front().value;
  if (const Config& quantizer = call.option("average_quantizer"); !quantizer.is_null()) {
    const Config& size = call.option("pool_size");
    const auto cells =
        static_cast<double>(size.is_null() ? call.input().type().count() / std::max<int64_t>(y.type().count(), 1)
                                           : element_count(size.integers(2)));
    y = ops::mul(b, y, ops::mul(b, apply_quantizer(b, quantizer, ops::filled(b, {}, 1 / cells)), cells));
  }
  return {activate(call, y)};
}

/// A convolution whose batch normalization is folded into its weights before they are quantized.
Signals folded_convolution_layer(Call& call) {
  Builder& b = call.b;
  Layer conv = call.layer;
  std::erase_if(conv.weights, [](const Tensor& weight) { return weight.rank() == 0; });  // the step
  const CallSite no_arguments;
  Call stored(call.conversion, conv, no_arguments, {});
  const Value kernel = stored.weight({-1, -1, -1, -1});
  const Shape per_filter =
      conv.class_name.starts_with("QDepthwise") ? Shape{kernel.size(2), kernel.size(3)} : Shape{kernel.size(3)};
  const Shape vector = {element_count(per_filter)};
  const auto next_if = [&](std::string_view option, double otherwise) {
    return conv.config[option].flag_or(true) ? stored.weight(vector) : ops::filled(b, vector, otherwise);
  };
  const Value bias = next_if("use_bias", 0);
  const Value gamma = next_if("scale", 1);
  const Value beta = next_if("center", 0);
  const Value mean = stored.weight(vector);
  const Value variance = ops::add(b, stored.weight(vector), call.required("epsilon").number());
  const Value factor = ops::mul(b, ops::unary(b, UnaryKind::rsqrt, variance), gamma);
  conv.weights = {*ops::mul(b, kernel, ops::reshape(b, factor, per_filter)).constant(),
                  *ops::add(b, ops::mul(b, factor, ops::sub(b, bias, mean)), beta).constant()};
  conv.class_name.resize(conv.class_name.rfind("Batchnorm"));
  for (const char* option :
       {"use_bias", "scale", "center", "epsilon", "axis", "momentum", "ema_freeze_delay", "folding_mode"}) {
    conv.config.erase(option);
  }
  return converted_as_plain(call, conv);
}

template <bool Convolves>
WeightCount normalizing_weights(const Config& config) {
  const WeightCount count = weight_count({.class_name = "BatchNormalization", .config = config});
  if (!Convolves) return count;
  return {count.trainable + kernels_and_bias<1>(config).trainable, count.statistics + 1};
}

}  // namespace

std::span<const LayerKind> qkeras_layers() {
  static constexpr LayerKind kinds[] = {
      {"QDense QConv1D QConv2D QConv2DTranspose QDepthwiseConv2D", qkeras_layer, Masking::own, kernels_and_bias<1>},
      {"QSeparableConv1D QSeparableConv2D QLSTM QGRU QSimpleRNN", qkeras_layer, Masking::own, kernels_and_bias<2>},
      {"QActivation QBidirectional", qkeras_layer},
      {"QBatchNormalization", qkeras_layer, Masking::own, normalizing_weights<false>},
      {"QConv2DBatchnorm QDepthwiseConv2DBatchnorm", folded_convolution_layer, Masking::own, normalizing_weights<true>},
      {"QAveragePooling2D QGlobalAveragePooling2D", qkeras_pooling_layer},
  };
  return kinds;
}

}  // namespace firn::keras
