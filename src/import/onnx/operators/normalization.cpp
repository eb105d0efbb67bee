#include <algorithm>
#include <limits>

#include "import/onnx/operators/shared.h"
#include "ops/composite/normalize.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

float epsilon_of(const Site& n) { return n.real("epsilon", 1e-5F); }

/// Input `index`, with one number for each of `count` channels, shaped to broadcast along axis 1 of `like`.
Value per_channel(Site& n, size_t index, int64_t count, Value like) {
  if (n[index].shape() != Shape{count}) {
    throw invalid("input {} has shape {}, but there are {} channels", index, to_string(n[index].shape()), count);
  }
  return along_axis(n.b, n[index], std::min<int64_t>(1, like.rank() - 1), like.rank());
}

Value inverse_deviation(Builder& b, Value variance, float epsilon) {
  return ops::unary(b, ops::Unary::Kind::rsqrt, ops::add(b, variance, epsilon));
}

Value import_batch_normalization(Site& n) {
  const Value x = n.ranked(0, 1, limits::kRank);
  const auto parameter = [&](size_t index) {
    // Without `spatial`, there is a number for each element of a sample.
    return n.flag("spatial", true) || n[index].rank() == 1 ? per_channel(n, index, x.rank() > 1 ? x.size(1) : 1, x)
                                                           : n[index];
  };
  const Value factor = ops::mul(n.b, parameter(1), inverse_deviation(n.b, parameter(4), epsilon_of(n)));
  return ops::add(n.b, ops::mul(n.b, x, factor), ops::sub(n.b, parameter(2), ops::mul(n.b, parameter(3), factor)));
}

Value scale_and_shift_channels(Site& n, Value x) {
  return ops::add(n.b, ops::mul(n.b, x, per_channel(n, 1, x.size(1), x)), per_channel(n, 2, x.size(1), x));
}

Value import_instance_normalization(Site& n) {
  const Value x = n.ranked(0, 3, limits::kRank);
  return scale_and_shift_channels(n, ops::normalize(n.b, x, counting(2, x.rank()), epsilon_of(n)));
}

Value import_group_normalization(Site& n) {
  const Value x = n.ranked(0, 2, limits::kRank);
  const int64_t groups = n.integer("num_groups");
  if (groups < 1 || x.size(1) % groups != 0)
    throw invalid("{} channels do not divide into {} groups", x.size(1), groups);
  const Value grouped = ops::reshape(n.b, x, {x.size(0), groups, size_between(x.shape(), 1, x.rank()) / groups});
  const Value standard = ops::normalize(n.b, grouped, {2}, epsilon_of(n));
  // Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
  if (n.opset < 21 && n[1].shape() == Shape{groups})
    return ops::reshape(n.b, scale_and_shift_channels(n, standard), x.shape());
  return scale_and_shift_channels(n, ops::reshape(n.b, standard, x.shape()));
}

Value apply_parameter(Builder& b, ops::Binary::Kind kind, Value x, Value parameter) {
  if (!parameter) return x;
  if (broadcast_shapes(x.shape(), parameter.shape()) != x.shape()) {
    throw invalid("a parameter of shape {} does not fit the input's {}", to_string(parameter.shape()),
                  to_string(x.shape()));
  }
  return ops::binary(b, kind, x, parameter);
}

Value mean_square(Builder& b, Value x, const Axes& axes) {
  return ops::reduce(b, ops::Reduce::Kind::mean, ops::mul(b, x, x), axes, true);
}

Items import_layer_normalization(Site& n) {
  const Axes axes = counting(n.axis(-1), n[0].rank());
  const Value scaled =
      apply_parameter(n.b, ops::Binary::Kind::mul, ops::normalize(n.b, n[0], axes, epsilon_of(n)), n[1]);
  const Value y = apply_parameter(n.b, ops::Binary::Kind::add, scaled, n[2]);
  if (!n.wants(1) && !n.wants(2)) return {{y}};
  const Value mean = ops::reduce(n.b, ops::Reduce::Kind::mean, n[0], axes, true);
  const Value inverse = inverse_deviation(n.b, mean_square(n.b, ops::sub(n.b, n[0], mean), axes), epsilon_of(n));
  const auto stash_type = static_cast<int32_t>(n.integer("stash_type", 1));
  if (dtype_for(stash_type) != DType::f32) throw invalid("stash_type must be a float type");
  return {{y}, {mean, stash_type}, {inverse, stash_type}};
}

Value import_rms_normalization(Site& n) {
  const Value y = ops::normalize(n.b, n[0], counting(n.axis(-1), n[0].rank()), epsilon_of(n), false);
  return apply_parameter(n.b, ops::Binary::Kind::mul, y, n[1]);
}

Value import_mean_variance_normalization(Site& n) {
  const Axes axes = checked_axes(n.integers("axes", {0, 2, 3}), n[0].rank());
  const Value centred = ops::sub(n.b, n[0], ops::reduce(n.b, ops::Reduce::Kind::mean, n[0], axes, true));
  const Value deviation = ops::unary(n.b, ops::Unary::Kind::sqrt, mean_square(n.b, centred, axes));
  return ops::div(n.b, centred, ops::add(n.b, deviation, n.real("epsilon", 1e-9F)));
}

Value import_lp_normalization(Site& n) {
  const int64_t p = n.integer("p", 2);
  if (p != 1 && p != 2) throw invalid("p is {}, but must be 1 or 2", p);
  const Value terms = p == 1 ? ops::unary(n.b, ops::Unary::Kind::abs, n[0]) : ops::mul(n.b, n[0], n[0]);
  // A vector of zeros stays one.
  const Value sum =
      ops::binary(n.b, ops::Binary::Kind::max, ops::reduce(n.b, ops::Reduce::Kind::sum, terms, {n.axis(-1)}, true),
                  std::numeric_limits<float>::min());
  return p == 1 ? ops::div(n.b, n[0], sum) : ops::mul(n.b, n[0], ops::unary(n.b, ops::Unary::Kind::rsqrt, sum));
}

Value import_lrn(Site& n) {
  const Value x = n.ranked(0, 3, limits::kRank);
  const int64_t size = n.integer("size");
  if (size < 1 || size > limits::kNodes) throw invalid("size is {}", size);
  const ops::LocalResponse op{(size - 1) / 2, size / 2, n.real("bias", 1),
                              n.real("alpha", 1e-4F) / static_cast<float>(size), n.real("beta", 0.75F)};
  return ops::move_axis(n.b, n.b.add(op, {ops::move_axis(n.b, x, 1, -1)}), -1, 1);
}

constexpr OperatorRow kNormalizationRows[] = {
    {"BatchNormalization", 1, "X:F scale:R B:R mean:R var:R",
     "epsilon:float is_test:int~@-6 momentum:float~ spatial:int@-8 training_mode:int~@14-", import_batch_normalization,
     "always as in inference", 5},
    {"GroupNormalization", 18, "X:F scale:F bias:F", "epsilon:float num_groups:int! stash_type:int~@21-",
     import_group_normalization},
    {"InstanceNormalization", 1, "input:F scale:F B:F", "epsilon:float", import_instance_normalization},
    {"LRN", 1, "X:F", "alpha:float beta:float bias:float size:int!", import_lrn},
    {"LayerNormalization", 17, "X:F Scale:F B:F?", "axis:int epsilon:float stash_type:int~", import_layer_normalization,
     "", 3},
    {"LpNormalization", 1, "input:F", "axis:int p:int", import_lp_normalization},
    {"MeanVarianceNormalization", 9, "X:F", "axes:ints epsilon:float@29-", import_mean_variance_normalization},
    {"RMSNormalization", 23, "X:F scale:R", "axis:int epsilon:float stash_type:int~", import_rms_normalization},
};

}  // namespace

OperatorRows normalization_operators() { return kNormalizationRows; }

}  // namespace firn::onnx_import
