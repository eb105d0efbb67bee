// Batch, instance, group, layer and RMS normalization.
#include <cfloat>

#include "import/pytorch/operators/table.h"
#include "ops/composite/normalize.h"

namespace firn::pytorch {
namespace {

/// Times "weight", plus "bias", as far as they are given.
Value scaled_and_shifted(Call& call, Value x) {
  if (call.has("weight")) x = ops::mul(call.b, x, call.real("weight"));
  return call.has("bias") ? ops::add(call.b, x, call.real("bias")) : x;
}

/// `x` has its channels last.
Value by_running_statistics(Call& call, Value x) {
  Builder& b = call.b;
  Value factor = ops::unary(b, UnaryKind::rsqrt, ops::add(b, call.real("running_var"), call.number("eps")));
  if (call.has("weight")) factor = ops::mul(b, factor, call.real("weight"));
  const Value bias = call.has("bias") ? call.real("bias") : ops::filled(b, {}, 0);
  const Value offset = ops::sub(b, bias, ops::mul(b, call.real("running_mean"), factor));
  return ops::add(b, ops::mul(b, x, factor), offset);
}

template <bool OverBatch>
Values channel_norm(Call& call) {
  call.ignore({"momentum", "cudnn_enabled"});
  const Value x = ops::move_axis(call.b, call.real_self(), 1, -1);
  if (!call.flag(OverBatch ? "training" : "use_input_stats")) {
    return {ops::move_axis(call.b, by_running_statistics(call, x), -1, 1)};
  }
  if (call.has("running_mean")) {
    throw error("unsupported", "the model was exported in training mode, so this layer ignores what it has learnt")
        .help("export it again, with torch.export.export(model.eval(), (example,))");
  }
  Axes axes;
  for (int64_t axis = OverBatch ? 0 : 1; axis < x.rank() - 1; ++axis) axes.push_back(axis);
  const Value standard = ops::normalize(call.b, x, axes, static_cast<float>(call.number("eps")));
  return {ops::move_axis(call.b, scaled_and_shifted(call, standard), -1, 1)};
}

Values group_norm(Call& call) {
  Builder& b = call.b;
  call.ignore({"cudnn_enabled", "N", "C", "HxW"});
  const Value x = ops::move_axis(b, call.real_self(), 1, -1);
  const int64_t groups = std::max<int64_t>(call.integer(call.has("group") ? "group" : "num_groups"), 1);
  const Value grouped = ops::reshape(b, x, {x.size(0), -1, groups, x.size(-1) / groups});
  const Value standard = ops::normalize(b, grouped, {1, 3}, static_cast<float>(call.number("eps", 1e-5)));
  return {ops::move_axis(b, scaled_and_shifted(call, ops::reshape(b, standard, x.shape())), -1, 1)};
}

template <bool Centred>
Values layer_norm(Call& call) {
  call.ignore({"cudnn_enable"});
  Axes axes;
  for (int64_t axis = -std::ssize(call.integers("normalized_shape")); axis < 0; ++axis) axes.push_back(axis);
  const auto epsilon = static_cast<float>(call.number("eps", Centred ? 1e-5 : FLT_EPSILON));
  return {scaled_and_shifted(call, ops::normalize(call.b, call.real_self(), axes, epsilon, Centred))};
}

}  // namespace

std::span<const OperatorKind> normalization_operators() {
  static constexpr OperatorKind kinds[] = {
      {"batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
       "_native_batch_norm_legit_functional _batch_norm_no_update",
       channel_norm<true>},
      {"instance_norm", channel_norm<false>},
      {"group_norm native_group_norm", group_norm},
      {"layer_norm native_layer_norm", layer_norm<true>},
      {"rms_norm _fused_rms_norm", layer_norm<false>},
  };
  return kinds;
}

}  // namespace firn::pytorch
