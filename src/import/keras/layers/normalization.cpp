// Normalization layers.
#include "import/keras/layers/shared.h"
#include "ops/composite/normalize.h"

namespace firn::keras {
namespace {

/// Parameters that have the input's sizes along some axes, and broadcast along the others.
class AxisParameters {
 public:
  AxisParameters(Call& call, Value x, const Axes& axes) : call_(call), axes_(sorted_axes(axes, x.rank())) {
    const int64_t first = axes_.empty() ? x.rank() : axes_.front();
    broadcast_ = Shape(x.rank() - first, 1);
    for (const int64_t axis : axes_) {
      stored_.push_back(x.size(axis));
      broadcast_[axis - first] = x.size(axis);
    }
  }

  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] Value next() const { return ops::reshape(call_.b, call_.weight(stored_), broadcast_); }
  /// The next weight if the layer's option is set, else none.
  [[nodiscard]] Value next_if(std::string_view option) const {
    return call_.option(option).flag_or(true) ? next() : Value();
  }
  /// One number, or as many as a weight has.
  [[nodiscard]] Value from_option(std::string_view option) const {
    const Value given = ops::cast(call_.b, call_.tensor(call_.required(option)), DType::f32);
    return ops::reshape(call_.b, given, given.type().count() == 1 ? Shape{} : broadcast_);
  }
  /// gamma * x + beta, as far as the layer has them.
  [[nodiscard]] Value scaled_and_centred(Value x) const {
    if (const Value gamma = next_if("scale")) x = ops::mul(call_.b, x, gamma);
    if (const Value beta = next_if("center")) x = ops::add(call_.b, x, beta);
    return x;
  }

 private:
  Call& call_;
  Axes axes_;
  Shape stored_;
  Shape broadcast_;
};

size_t scale_and_centre_count(const Config& config) {
  return (config["scale"].flag_or(true) ? 1 : 0) + (config["center"].flag_or(true) ? 1 : 0);
}

Value inverse_deviation(Call& call, Value variance) {
  return ops::unary(call.b, UnaryKind::rsqrt, ops::add(call.b, variance, call.required("epsilon").number()));
}

Signals batch_normalization_layer(Call& call) {
  Builder& b = call.b;
  call.ignore({"momentum", "synchronized", "fused", "renorm_momentum", "renorm_clipping"});
  if (call.is_training() && call.option("trainable").flag_or(true)) {
    throw error("unsupported", "the model calls this layer with training=True, so it uses each batch's statistics")
        .help("build the model without training=True, load the weights, and save it again");
  }
  const Value x = call.input();
  const AxisParameters parameters(call, x, call.required("axis").integers());
  const Value gamma = parameters.next_if("scale");
  const Value beta = parameters.next_if("center");
  const Value mean = parameters.next();
  Value factor = inverse_deviation(call, parameters.next());
  if (gamma) factor = ops::mul(b, factor, gamma);
  const Value offset = ops::sub(b, beta ? beta : ops::filled(b, {}, 0), ops::mul(b, mean, factor));
  return {ops::add(b, ops::mul(b, x, factor), offset)};
}

WeightCount batch_normalization_weights(const Config& config) { return {scale_and_centre_count(config), 2}; }

Signals layer_normalization_layer(Call& call) {
  Builder& b = call.b;
  const Value x = call.input();
  const AxisParameters parameters(call, x, call.required("axis").integers());
  const Axes& axes = parameters.axes();
  if (call.option("rms_scaling").flag_or(false)) {
    // Despite its name, this divides by the standard deviation.
    call.ignore({"scale", "center"});
    const Value centred = ops::sub(b, x, ops::reduce(b, ReduceKind::mean, x, axes, true));
    const Value variance = ops::reduce(b, ReduceKind::mean, ops::mul(b, centred, centred), axes, true);
    return {ops::mul(b, ops::mul(b, x, inverse_deviation(call, variance)), parameters.next())};
  }
  const auto epsilon = static_cast<float>(call.required("epsilon").number());
  return {parameters.scaled_and_centred(ops::normalize(b, x, axes, epsilon))};
}

WeightCount affine_weights(const Config& config) {
  return {config["rms_scaling"].flag_or(false) ? 1 : scale_and_centre_count(config)};
}

Signals rms_normalization_layer(Call& call) {
  Builder& b = call.b;
  const Value x = call.input();
  const AxisParameters parameters(call, x, call.required("axis").integers());
  const auto epsilon = static_cast<float>(call.required("epsilon").number());
  return {ops::mul(b, ops::normalize(b, x, parameters.axes(), epsilon, false), parameters.next())};
}

Signals group_normalization_layer(Call& call) {
  Builder& b = call.b;
  if (call.mask()) throw call.unsupported("a mask");
  const int64_t axis = call.option("axis").integer_or(-1);
  const Value x = ops::move_axis(b, call.input(), axis, -1);
  const int64_t given = call.required("groups").integer();
  const int64_t groups = given == -1 ? x.size(-1) : given;
  if (groups < 1 || x.size(-1) % groups != 0) call.option("groups").expected("a divisor of the channels");
  const Value grouped = ops::reshape(b, x, {x.size(0), -1, groups, x.size(-1) / groups});
  const Value standard = ops::normalize(b, grouped, {1, 3}, static_cast<float>(call.required("epsilon").number()));
  const Value y = AxisParameters(call, x, {-1}).scaled_and_centred(ops::reshape(b, standard, x.shape()));
  return {ops::move_axis(b, y, -1, axis)};
}

Signals unit_normalization_layer(Call& call) {
  return {l2_normalized(call.b, call.input(), call.required("axis").integers(), call.is_keras3() ? 1e-24 : 1e-12)};
}

/// The statistics are options if the user gave them, and weights if adapt() found them.
Signals feature_normalization_layer(Call& call) {
  Builder& b = call.b;
  const Value x = call.input();
  const Config& axis = call.option("axis");
  const AxisParameters parameters(call, x, axis.is_null() ? Axes{} : axis.integers());
  const bool adapted = call.option("mean").is_null();
  const Value mean = adapted ? parameters.next() : parameters.from_option("mean");
  const Value variance = adapted ? parameters.next() : parameters.from_option("variance");
  if (adapted) call.weight({});  // the number of samples
  const Value deviation = ops::binary(b, BinaryKind::max, ops::unary(b, UnaryKind::sqrt, variance), 1e-7);
  const Value y = call.option("invert").flag_or(false) ? ops::add(b, ops::mul(b, x, deviation), mean)
                                                       : ops::mul(b, ops::sub(b, x, mean), ops::div(b, 1.0, deviation));
  return {{y, call.is_keras3() ? call.mask() : Value()}};
}

WeightCount feature_normalization_weights(const Config& config) { return {0, config["mean"].is_null() ? 3U : 0U}; }

}  // namespace

std::span<const LayerKind> normalization_layers() {
  static constexpr LayerKind kinds[] = {
      {"BatchNormalization BatchNormalizationV1 SyncBatchNormalization", batch_normalization_layer, Masking::keeps,
       batch_normalization_weights},
      {"LayerNormalization", layer_normalization_layer, Masking::keeps, affine_weights},
      {"RMSNormalization", rms_normalization_layer, Masking::own, kernels_and_bias<1, 0>},
      {"GroupNormalization", group_normalization_layer, Masking::own, affine_weights},
      {"UnitNormalization", unit_normalization_layer, Masking::keeps},
      {"Normalization", feature_normalization_layer, Masking::own, feature_normalization_weights},
  };
  return kinds;
}

}  // namespace firn::keras
