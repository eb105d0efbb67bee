#include "import/keras/toolkit.h"

#include <algorithm>

#include "import/keras/call.h"

namespace firn::keras {
namespace {

bool is_among(std::string_view name, Call::Names names) { return std::ranges::find(names, name) != names.end(); }

/// Those that pruning and clustering treat. QKeras's layers also offer their depthwise kernels.
void collect_kernels(Layer& layer, std::vector<WeightPlace>& places) {
  const bool is_qkeras = layer.class_name.starts_with('Q');
  const std::string name = layer.class_name.substr(is_qkeras ? 1 : 0);
  std::vector<size_t> indices;
  if (is_among(name, {"LSTM", "GRU", "SimpleRNN", "LSTMCell", "GRUCell", "SimpleRNNCell"})) {
    indices = {0, 1};
  } else if (name.starts_with("SeparableConv")) {
    indices = is_qkeras ? std::vector<size_t>{0, 1} : std::vector<size_t>{1};
  } else if (name == "MultiHeadAttention") {
    for (size_t i = 0; i < 4; ++i) indices.push_back(layer.config["use_bias"].flag_or(true) ? 2 * i : i);
  } else if (name.starts_with("Conv") || name == "Dense" || name == "Embedding" ||
             (is_qkeras && name.starts_with("Depthwise"))) {
    indices = {0};
  }
  for (const size_t index : indices) places.push_back({&layer, index});
  for (Layer& child : layer.children) collect_kernels(child, places);
}

/// The function inside a QuantizeAwareActivation; null for the NoOpActivation, after which nothing is rounded.
Config wrapped_activation(const Config& activation) {
  if (activation.class_name() == "QuantizeAwareActivation")
    return wrapped_activation(activation["config"]["activation"]);
  return activation.class_name() == "NoOpActivation" ? Config{} : activation;
}

/// Whether a list of attributes names one; it may name no others than `known`.
bool names_attribute(const Config& list, Call::Names known) {
  const auto is_known = [&](const Config& item) { return is_among(item.text(), known); };
  if (list.items.size() > 1 || !std::ranges::all_of(list.items, is_known)) {
    throw error("unsupported", "these {} of a QuantizeConfig are not supported", list.key)
        .help(std::string(kExportAdvice));
  }
  return !list.items.empty();
}

}  // namespace

size_t Rounding::range_count() const {
  return std::ranges::count(std::vector{kernel, before_activation, after_activation, output}, true);
}

Technique technique_of(const Layer& layer) {
  if (layer.role != Layer::Role::layer || layer.children.size() != 1) return Technique::none;
  if (layer.class_name == "PruneLowMagnitude") return Technique::pruning;
  if (layer.class_name.starts_with("ClusterWeights")) return Technique::clustering;
  return layer.class_name.starts_with("QuantizeWrapper") ? Technique::quantization : Technique::none;
}

Rounding rounding_of(const Layer& wrapper) {
  const std::string name = wrapper.config["quantize_config"].class_name();
  const Config& options = wrapper.config["quantize_config"]["config"];
  const Config& activation = wrapper.children.front().config["activation"];
  if (name == "NoOpQuantizeConfig") return {};
  const bool is_default = name.starts_with("Default8Bit") || name.starts_with("DefaultNBit");
  const std::string kind = is_default ? name.substr(std::size("Default8Bit") - 1) : "";
  Rounding rounding{.output = options["quantize_output"].flag_or(true),
                    .kernel_bits = options["num_bits_weight"].integer_or(8),
                    .activation_bits = options["num_bits_activation"].integer_or(8)};
  if (kind == "OutputQuantizeConfig") return rounding;
  if (kind == "ActivationQuantizeConfig") {
    rounding.output &= is_among(activation.string, {"relu", "relu6", "swish", "gelu"});
    return rounding;
  }
  if (!is_among(kind, {"QuantizeConfig", "ConvQuantizeConfig", "ConvTransposeQuantizeConfig"})) {
    throw error("unsupported", "the class {} decides how the layer is quantized, and its code is not in the file", name)
        .help(std::string(kExportAdvice));
  }
  rounding.kernel = names_attribute(options["weight_attrs"], {"kernel", "depthwise_kernel"});
  if (names_attribute(options["activation_attrs"], {"activation"})) {
    rounding.activation = wrapped_activation(activation);
    const std::string& function = rounding.activation.string;
    rounding.before_activation = is_among(function, {"softmax", "sigmoid", "tanh", "gelu"});
    rounding.after_activation = is_among(function, {"linear", "relu", "swish", "gelu"});
    if (rounding.activation.is_null()) rounding.activation = {.kind = Config::Kind::text, .string = "linear"};
  }
  return rounding;
}

std::vector<WeightPlace> treated_kernels(const Layer& wrapper, Layer& inner) {
  std::vector<WeightPlace> places;
  if (technique_of(wrapper) != Technique::quantization) {
    collect_kernels(inner, places);
  } else if (rounding_of(wrapper).kernel) {
    places.push_back({&inner, 0});
  }
  return places;
}

size_t own_weight_count(Layer& wrapper) {
  const Technique technique = technique_of(wrapper);
  if (technique == Technique::quantization) return 1 + 2 * rounding_of(wrapper).range_count();
  return 2 * treated_kernels(wrapper, wrapper.children.front()).size() + (technique == Technique::pruning ? 1 : 0);
}

}  // namespace firn::keras
