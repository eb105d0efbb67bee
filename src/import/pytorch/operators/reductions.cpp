// Sums, extremes, spreads and norms along axes.
#include <cmath>
#include <numeric>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

/// None means all.
Axes reduced_axes(Call& call) {
  Axes axes = call.integers("dim");
  if (!axes.empty() && call.self().rank() > 0) return axes;
  axes.resize(call.self().rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Value reduced(Call& call, ReduceKind kind, Value x) {
  return ops::reduce(call.b, kind, x, reduced_axes(call), call.flag("keepdim"));
}

template <ReduceKind Kind>
Values reduction(Call& call) {
  return {reduced(call, Kind, call.tensor("", call.result_dtype()))};
}

template <ReduceKind Kind>
Values any_or_all(Call& call) {
  return {reduced(call, Kind, call.tensor("", DType::boolean))};
}

template <bool Greatest>
Values extreme_index(Call& call) {
  Value x = call.self();
  if (x.dtype() == DType::boolean || x.dtype() == DType::i64) x = ops::cast(call.b, x, DType::i32);
  if (call.has("dim")) return {ops::arg_reduce(call.b, Greatest, x, call.integer("dim"), call.flag("keepdim"))};
  const Value index = ops::arg_reduce(call.b, Greatest, ops::reshape(call.b, x, {-1}), 0, false);
  return {ops::reshape(call.b, index, Shape(call.flag("keepdim") ? x.rank() : 0, 1))};
}

/// Of all elements, along an axis with their indices, or of two tensors.
template <bool Greatest>
Values extreme(Call& call) {
  const Value x = call.tensor("", call.result_dtype());
  if (call.has("other")) {
    return {ops::binary(call.b, Greatest ? BinaryKind::max : BinaryKind::min, x, call.tensor("other", x.dtype()))};
  }
  const Value values = reduced(call, Greatest ? ReduceKind::max : ReduceKind::min, x);
  return {values, call.has("dim") ? extreme_index<Greatest>(call).front() : Value()};
}

template <bool Root>
Values spread(Call& call) {
  Builder& b = call.b;
  const Value x = call.real_self();
  const Value mean = ops::reduce(b, ReduceKind::mean, x, reduced_axes(call), true);
  const Value centred = ops::sub(b, x, mean);
  const int64_t count = x.type().count() / std::max<int64_t>(mean.type().count(), 1);
  const double freedom = static_cast<double>(count) - call.number("correction", call.number("unbiased", 1));
  const Value squares = reduced(call, ReduceKind::mean, ops::mul(b, centred, centred));
  const Value variance = ops::mul(b, squares, static_cast<double>(count) / std::max(freedom, 0.0));
  return {Root ? ops::unary(b, UnaryKind::sqrt, variance) : variance, ops::reshape(b, mean, variance.shape())};
}

Values log_sum_exp(Call& call) {
  Builder& b = call.b;
  const Value greatest = ops::reduce(b, ReduceKind::max, call.real_self(), reduced_axes(call), true);
  const Value powers = ops::unary(b, UnaryKind::exp, ops::sub(b, call.real_self(), greatest));
  const Value logarithm = ops::unary(b, UnaryKind::log, reduced(call, ReduceKind::sum, powers));
  return {ops::add(b, logarithm, ops::reshape(b, greatest, logarithm.shape()))};
}

Values running_sum(Call& call) {
  const Value x = call.tensor("", call.result_dtype());
  return {call.b.add(ops::CumSum{normalize_axis(call.integer("dim"), x.rank())}, {x})};
}

Values differences(Call& call) {
  Value x = call.self();
  const int64_t axis = call.integer("dim", -1);
  for (int64_t i = call.integer("n", 1); i > 0 && x.size(axis) > 0; --i) {
    const Value later = ops::slice(call.b, x, axis, 1, INT32_MAX);
    x = ops::sub(call.b, later, ops::slice(call.b, x, axis, 0, -1));
  }
  return {x};
}

Value norm_of(Builder& b, Value x, double order, const Axes& axes, bool keeps) {
  const auto sum = [&](Value terms) { return ops::reduce(b, ReduceKind::sum, terms, axes, keeps); };
  if (order == 2) return ops::unary(b, UnaryKind::sqrt, sum(ops::mul(b, x, x)));
  if (order == 0) return sum(ops::cast(b, ops::binary(b, BinaryKind::not_equal, x, 0.0), DType::f32));
  const Value sizes = ops::unary(b, UnaryKind::abs, x);
  if (std::isinf(order)) return ops::reduce(b, order > 0 ? ReduceKind::max : ReduceKind::min, sizes, axes, keeps);
  if (order == 1) return sum(sizes);
  return ops::binary(b, BinaryKind::pow, sum(ops::binary(b, BinaryKind::pow, sizes, order)), 1 / order);
}

Values vector_norm(Call& call) {
  const Axes axes = reduced_axes(call);
  const bool is_frobenius = call["ord"].text == "fro";
  if (call.operation.name == "linalg_norm" && call.has("ord") && !is_frobenius && axes.size() != 1) {
    throw call.unsupported("a norm of matrices");
  }
  const double order = is_frobenius ? 2 : call.number("ord", call.number("p", 2));
  return {norm_of(call.b, call.real_self(), order, axes, call.flag("keepdim"))};
}

Values cosine_similarity(Call& call) {
  Builder& b = call.b;
  const Axes axes = {call.integer("dim", 1)};
  const Shape shape = broadcast_shapes(call.self().shape(), call.tensor("x2").shape());
  const auto unit = [&](std::string_view name) {
    const Value x = ops::broadcast_to(b, call.real(name), shape);
    return ops::div(b, x, ops::binary(b, BinaryKind::max, norm_of(b, x, 2, axes, true), call.number("eps", 1e-8)));
  };
  const Value first = unit("x1");
  return {ops::reduce(b, ReduceKind::sum, ops::mul(b, first, unit("x2")), axes, false)};
}

Values pairwise_distance(Call& call) {
  const Value x = call.real_self();
  const Value apart = ops::add(call.b, ops::sub(call.b, x, call.real("x2")), call.number("eps", 1e-6));
  return {norm_of(call.b, apart, call.number("p", 2), {-1}, call.flag("keepdim"))};
}

Values all_distances(Call& call) {
  call.ignore({"compute_mode"});
  const Value rows = ops::unsqueeze(call.b, call.real_self(), {-2});
  const Value apart = ops::sub(call.b, rows, ops::unsqueeze(call.b, call.real("x2"), {-3}));
  return {norm_of(call.b, apart, call.number("p", 2), {-1}, false)};
}

/// g * v / |v|, with the norm over all axes but one.
Values weight_norm(Call& call) {
  const Value v = call.real_self();
  Axes axes;
  for (int64_t axis = 0; axis < v.rank(); ++axis) {
    if (axis != call.integer("dim", 0)) axes.push_back(axis);
  }
  const Value norms = norm_of(call.b, v, 2, axes, true);
  return {ops::mul(call.b, v, ops::div(call.b, call.real("g"), norms)), norms};
}

}  // namespace

std::span<const OperatorKind> reduction_operators() {
  static constexpr OperatorKind kinds[] = {
      {"sum", reduction<ReduceKind::sum>},
      {"mean", reduction<ReduceKind::mean>},
      {"prod", reduction<ReduceKind::product>},
      {"amax", reduction<ReduceKind::max>},
      {"amin", reduction<ReduceKind::min>},
      {"any", any_or_all<ReduceKind::max>},
      {"all", any_or_all<ReduceKind::min>},
      {"argmax", extreme_index<true>},
      {"argmin", extreme_index<false>},
      {"max", extreme<true>},
      {"min", extreme<false>},
      {"var var_mean", spread<false>},
      {"std std_mean", spread<true>},
      {"logsumexp", log_sum_exp},
      {"cumsum", running_sum},
      {"diff", differences},
      {"linalg_vector_norm linalg_norm norm", vector_norm},
      {"cosine_similarity", cosine_similarity},
      {"pairwise_distance", pairwise_distance},
      {"cdist _cdist_forward", all_distances},
      {"_weight_norm _weight_norm_interface", weight_norm},
  };
  return kinds;
}

}  // namespace firn::pytorch
