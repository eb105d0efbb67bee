// Activation functions, by name and as layers.
#include <limits>
#include <map>

#include "import/keras/layers/quantizers.h"
#include "import/keras/layers/shared.h"
#include "support/text.h"

namespace firn::keras {
namespace {

constexpr float kNoBound = std::numeric_limits<float>::infinity();

Value relu_with(Builder& b, Value x, const Config& max_value, double slope, double threshold) {
  const auto high = static_cast<float>(max_value.number_or(kNoBound));
  if (slope == 0 && threshold == 0) return ops::clamp(b, x, 0, high);
  if (max_value.is_null() && threshold == 0) return ops::leaky_relu(b, x, slope);
  const Value above = ops::thresholded_relu(b, x, threshold);
  const Value positive = max_value.is_null() ? above : ops::clamp(b, above, 0, high);
  if (slope == 0) return positive;
  return ops::sub(b, positive, ops::mul(b, ops::relu(b, ops::sub(b, threshold, x)), slope));
}

/// Keras 2 calls the slope "alpha".
double leaky_slope(const Config& config) { return config["negative_slope"].number_or(config["alpha"].number_or(0.3)); }

template <UnaryKind Kind>
Value plain_activation(Builder& b, Value x) {
  return ops::unary(b, Kind, x);
}

template <FunctionKind Kind>
Value composite_activation(Builder& b, Value x) {
  return ops::function(b, Kind, x);
}

using ActivationFunction = Value (*)(Builder&, Value);

/// By name in lower case, without underscores.
const std::map<std::string, ActivationFunction>& activation_functions() {
  static const std::map<std::string, ActivationFunction> functions = {
      {"linear", [](Builder&, Value x) { return x; }},
      {"relu", ops::relu},
      {"relu6", [](Builder& b, Value x) { return ops::clamp(b, x, 0, 6); }},
      {"hardtanh", [](Builder& b, Value x) { return ops::clamp(b, x, -1, 1); }},
      {"leakyrelu", [](Builder& b, Value x) { return ops::leaky_relu(b, x, 0.2); }},
      {"sigmoid", plain_activation<UnaryKind::sigmoid>},
      {"tanh", plain_activation<UnaryKind::tanh>},
      {"elu", plain_activation<UnaryKind::elu>},
      {"celu", plain_activation<UnaryKind::elu>},
      {"gelu", plain_activation<UnaryKind::gelu>},
      {"softplus", plain_activation<UnaryKind::softplus>},
      {"exponential", plain_activation<UnaryKind::exp>},
      {"hardsilu", plain_activation<UnaryKind::hard_swish>},
      {"softmax", [](Builder& b, Value x) { return ops::softmax(b, x, -1); }},
      {"logsoftmax", [](Builder& b, Value x) { return ops::softmax(b, x, -1, true); }},
      {"selu", composite_activation<FunctionKind::selu>},
      {"silu", [](Builder& b, Value x) { return ops::swish(b, x); }},
      {"softsign", composite_activation<FunctionKind::softsign>},
      {"tanhshrink", [](Builder& b, Value x) { return ops::sub(b, x, ops::unary(b, UnaryKind::tanh, x)); }},
      {"mish", composite_activation<FunctionKind::mish>},
      {"logsigmoid",
       [](Builder& b, Value x) { return ops::mul(b, ops::unary(b, UnaryKind::softplus, ops::mul(b, x, -1.0)), -1.0); }},
      {"squareplus",
       [](Builder& b, Value x) {
         return ops::mul(b, ops::add(b, x, ops::unary(b, UnaryKind::sqrt, ops::add(b, ops::mul(b, x, x), 4.0))), 0.5);
       }},
  };
  return functions;
}

Diagnostic unknown_activation(const std::string& name) {
  return error("unsupported", "the activation \"{}\" is not supported", name).help(std::string(kExportAdvice));
}

Value activate_by_name(Builder& b, const std::string& given, Value x, bool is_keras3) {
  std::string name = to_lower(given);
  std::erase(name, '_');
  if (name.ends_with("v2")) name.resize(name.size() - 2);  // tf.nn.softmax is "softmax_v2"
  if (name == "swish") name = "silu";
  if (name == "hardswish") name = "hardsilu";
  // Keras 2 has no hard_swish of its own, so that name is a user's function.
  if (name == "hardsilu" && !is_keras3) throw unknown_activation(given);
  if (name == "hardsigmoid") {
    return is_keras3 ? ops::mul(b, ops::clamp(b, ops::add(b, x, 3.0), 0, 6), 1.0 / 6)
                     : ops::clamp(b, ops::add(b, ops::mul(b, x, 0.2), 0.5), 0, 1);
  }
  const auto function = activation_functions().find(name);
  if (function == activation_functions().end()) throw unknown_activation(given);
  return function->second(b, x);
}

Signals activation_layer(Call& call) { return {activate(call, call.input())}; }

Signals relu_layer(Call& call) { return {general_relu(call, call.input())}; }

Signals leaky_relu_layer(Call& call) {
  call.ignore({"negative_slope", "alpha"});
  return {ops::leaky_relu(call.b, call.input(), leaky_slope(call.layer.config))};
}

Signals elu_layer(Call& call) { return {ops::elu(call.b, call.input(), call.option("alpha").number_or(1))}; }

Signals thresholded_relu_layer(Call& call) {
  return {relu_with(call.b, call.input(), {}, 0, call.option("theta").number_or(1))};
}

Signals prelu_layer(Call& call) {
  const Value x = call.input();
  Shape shape = x.shape();
  if (const Config& shared = call.option("shared_axes"); !shared.is_null()) {
    for (const int64_t axis : sorted_axes(shared.integers(), x.rank())) shape[axis] = 1;
  }
  shape.erase(shape.begin());
  return {ops::binary(call.b, BinaryKind::prelu, x, call.weight(shape))};
}

Signals softmax_layer(Call& call) {
  Builder& b = call.b;
  const Value x = call.input();
  const Config& given = call.argument(1, {"mask"});
  Value mask = given.is_null() ? call.mask() : call.tensor(given);
  if (mask && mask.type().is_float() && call.is_keras3()) mask = ops::binary(b, BinaryKind::greater, mask, 0.5);
  const Axes axes = sorted_axes(call.required("axis").integers(), x.rank());
  Value scores = x;
  if (mask && mask.type().is_float()) {
    scores = ops::add(b, x, ops::mul(b, ops::sub(b, 1.0, mask), -1e9));
  } else if (mask) {
    mask = ops::cast(b, mask, DType::boolean);
    scores = ops::select(b, mask, x, ops::scalar_like(b, x, -1e9));
  }
  Value result;
  if (axes.size() == 1) {
    result = ops::softmax(b, scores, axes[0]);
  } else {
    const Value shifted = ops::sub(b, scores, ops::reduce(b, ReduceKind::max, scores, axes, true));
    const Value powers = ops::unary(b, UnaryKind::exp, shifted);
    result = ops::div(b, powers, ops::reduce(b, ReduceKind::sum, powers, axes, true));
  }
  return {mask && call.is_keras3() ? ops::select(b, mask, result, ops::scalar_like(b, x, 0)) : result};
}

}  // namespace

Value general_relu(Call& call, Value x) {
  return relu_with(call.b, x, call.option("max_value"), call.option("negative_slope").number_or(0),
                   call.option("threshold").number_or(0));
}

Value activate(Builder& b, const Config& function, Value x, bool is_keras3) {
  if (function.is_null()) return x;
  if (is_quantizer(function)) return apply_quantizer(b, function, x);
  if (function.is_text()) return activate_by_name(b, function.string, x, is_keras3);

  // A function of some module, or a layer.
  const std::string kind = function.class_name();
  const Config& config = function["config"];
  const std::string& module = function["module"].string;
  const bool is_builtin = module.empty() || module.starts_with("keras") || module.starts_with("tf_keras") ||
                          module.starts_with("tensorflow");
  if (is_builtin && kind == "function" && config.is_text()) return activate(b, config, x, is_keras3);
  if (is_builtin && kind == "Activation") return activate(b, config["activation"], x, is_keras3);
  if (is_builtin && kind == "LeakyReLU") return ops::leaky_relu(b, x, leaky_slope(config));
  if (is_builtin && kind == "ELU") return ops::elu(b, x, config["alpha"].number_or(1));
  if (is_builtin && kind == "Softmax") return ops::softmax(b, x, config["axis"].integer_or(-1));
  if (is_builtin && kind == "ReLU") {
    return relu_with(b, x, config["max_value"], config["negative_slope"].number_or(0),
                     config["threshold"].number_or(0));
  }
  throw unknown_activation(config.is_text() ? config.string : kind);
}

Value activate(Call& call, Value x) { return activate(call.b, call.option("activation"), x, call.is_keras3()); }

std::span<const LayerKind> activation_layers() {
  static constexpr LayerKind kinds[] = {
      {"Activation", activation_layer, Masking::keeps},
      {"ReLU", relu_layer, Masking::keeps},
      {"LeakyReLU", leaky_relu_layer, Masking::keeps},
      {"ELU", elu_layer, Masking::keeps},
      {"ThresholdedReLU", thresholded_relu_layer, Masking::keeps},
      {"PReLU", prelu_layer, Masking::keeps, kernels_and_bias<1, 0>},
      {"Softmax", softmax_layer, Masking::keeps},
  };
  return kinds;
}

}  // namespace firn::keras
