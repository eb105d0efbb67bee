// Operators that combine the elements along axes: reductions, normalizations and matrix products.
#include <algorithm>

#include "import/tensorflow/operators/rules.h"
#include "ops/compose.h"
#include "ops/composite/normalize.h"

namespace firn::tensorflow {
namespace {

using ReduceKind = ops::Reduce::Kind;

template <ReduceKind kind>
Results reduce(const Call& c) {
  Axes axes = c.ints(1, "the axes");
  const bool keeps_axes = c.attributes().flag("keep_dims");
  if (axes.empty()) return c.in(0);
  for (int64_t& axis : axes) axis = normalize_axis(axis, c.in(0).rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return ops::reduce(c.b, kind, c.in(0), axes, keeps_axes);
}

template <bool greatest>
Results arg_reduce(const Call& c) {
  const Value index = ops::arg_reduce(c.b, greatest, c.in(0), c.integer(1, "the axis"), false);
  return ops::cast(c.b, index, c.dtype("output_type", DataType::i64));
}

Results top_k(const Call& c) {
  const ops::TopElements top = ops::top_k(c.b, c.in(0), c.integer(1, "k"), -1);
  return Values{top.values, ops::cast(c.b, top.indices, c.dtype("index_type", DataType::i32))};
}

Results cumsum(const Call& c) {
  const int64_t axis = normalize_axis(c.integer(1, "the axis"), c.in(0).rank());
  return c.b.add(ops::CumSum{axis, c.attributes().flag("exclusive"), c.attributes().flag("reverse")}, {c.in(0)});
}

template <bool log>
Results softmax(const Call& c) {
  return ops::softmax(c.b, c.in(0), -1, log);
}

Results l2_loss(const Call& c) {
  const Value x = ops::reshape(c.b, c.in(0), {c.in(0).type().count()});
  return ops::mul(c.b, ops::reduce(c.b, ReduceKind::sum, ops::mul(c.b, x, x), {0}, false), 0.5);
}

/// Only the first result: the others serve training.
Results batch_norm(const Call& c) {
  const Value x = c.in(0);
  const int64_t channel_axis = normalize_axis(c.channels_first() ? 1 : -1, x.rank());
  const auto per_channel = [&](size_t input) {
    Shape shape(x.rank() - channel_axis, 1);
    shape.front() = x.size(channel_axis);
    return ops::reshape(c.b, c.in(input), shape);
  };
  const float epsilon = c.attributes().real("epsilon", 1e-4F);
  // Keras spells layer normalization this way.
  if (c.attributes().flag("is_training", true)) {
    Axes axes;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (axis != channel_axis && x.size(axis) > 1) axes.push_back(axis);
    }
    if (axes.empty()) axes = {0};
    return ops::add(c.b, ops::mul(c.b, ops::normalize(c.b, x, axes, epsilon), per_channel(1)), per_channel(2));
  }
  const Value spread = ops::unary(c.b, ops::Unary::Kind::rsqrt, ops::add(c.b, per_channel(4), double{epsilon}));
  const Value scale = ops::mul(c.b, spread, per_channel(1));
  return ops::add(c.b, ops::mul(c.b, x, scale), ops::sub(c.b, per_channel(2), ops::mul(c.b, per_channel(3), scale)));
}

Results local_response_norm(const Call& c) {
  const Attributes& options = c.attributes();
  const int64_t radius = options.integer("depth_radius", 5);
  return c.b.add(
      ops::LocalResponse{radius, radius, options.real("bias", 1), options.real("alpha", 1), options.real("beta", 0.5F)},
      {c.in(0)});
}

Results matmul(const Call& c) {
  const auto operand = [&](size_t input, std::string_view plain_flag, std::string_view batched_flag) {
    const bool transposed = c.attributes().flag(plain_flag) || c.attributes().flag(batched_flag);
    const Value x = c.attributes().has("Tout") ? ops::cast(c.b, c.in(input), c.dtype("Tout", {})) : c.in(input);
    return transposed ? ops::move_axis(c.b, x, -1, -2) : x;
  };
  const Value left = operand(0, "transpose_a", "adj_x");
  return ops::matmul(c.b, left, operand(1, "transpose_b", "adj_y"));
}

Results einsum(const Call& c) { return ops::einsum(c.b, c.attributes().text("equation"), c.ins(0, c.inputs.size())); }

}  // namespace

RuleTable reduction_rules() {
  return {
      {"All", reduce<ReduceKind::min>},
      {"Any", reduce<ReduceKind::max>},
      {"ArgMax", arg_reduce<true>},
      {"ArgMin", arg_reduce<false>},
      {"BatchMatMul", matmul},
      {"BatchMatMulV2", matmul},
      {"BatchMatMulV3", matmul},
      {"Cumsum", cumsum},
      {"Einsum", einsum},
      {"FusedBatchNorm", batch_norm},
      {"FusedBatchNormV2", batch_norm},
      {"FusedBatchNormV3", batch_norm},
      {"L2Loss", l2_loss},
      {"LRN", local_response_norm},
      {"LogSoftmax", softmax<true>},
      {"MatMul", matmul},
      {"Max", reduce<ReduceKind::max>},
      {"Mean", reduce<ReduceKind::mean>},
      {"Min", reduce<ReduceKind::min>},
      {"Prod", reduce<ReduceKind::product>},
      {"Softmax", softmax<false>},
      {"Sum", reduce<ReduceKind::sum>},
      {"TopKV2", top_k},
  };
}

}  // namespace firn::tensorflow
