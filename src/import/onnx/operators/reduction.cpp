#include <algorithm>
#include <cmath>
#include <limits>

#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

using ReduceKind = ops::Reduce::Kind;

Axes reduced_axes(const Site& n) {
  const Ints axes = n.list(1, "axes").value_or(Ints{});
  if (!n.flag("noop_with_empty_axes") && axes.empty()) return counting(0, n[0].rank());
  return checked_axes(axes, n[0].rank());
}

Value reduce_as_node(Site& n, ReduceKind kind, Value x) {
  const Axes axes = reduced_axes(n);
  const bool keeps_axes = n.flag("keepdims", true);
  return axes.empty() ? x : ops::reduce(n.b, kind, x, axes, keeps_axes);
}

template <ReduceKind kKind>
Value import_reduce(Site& n) {
  return reduce_as_node(n, kKind, n[0]);
}

Value sum_of_squares(Site& n) { return reduce_as_node(n, ReduceKind::sum, ops::mul(n.b, n[0], n[0])); }

/// Applies a float function to numbers of any type.
Value through_float(Builder& b, ops::Unary::Kind kind, Value x) {
  return ops::cast(b, ops::unary(b, kind, ops::cast(b, x, DType::f32)), x.dtype());
}

Value import_log_sum_exp(Site& n) {
  if (reduced_axes(n).empty()) return reduce_as_node(n, ReduceKind::sum, n[0]);
  // Taking out the greatest element keeps exp() in range; an infinite one would give NaN.
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Value peak =
      ops::clamp(n.b, ops::reduce(n.b, ReduceKind::max, n[0], reduced_axes(n), true), -kLargest, kLargest);
  const Value sum =
      reduce_as_node(n, ReduceKind::sum, ops::unary(n.b, ops::Unary::Kind::exp, ops::sub(n.b, n[0], peak)));
  const Value logarithm = ops::unary(n.b, ops::Unary::Kind::log, sum);
  return ops::add(n.b, logarithm, ops::reshape(n.b, peak, sum.shape()));
}

template <bool kGreatest>
Value import_arg_reduce(Site& n) {
  const int64_t axis = n.axis(0);
  const bool last = n.flag("select_last_index");
  Value index =
      ops::arg_reduce(n.b, kGreatest, last ? ops::reverse(n.b, n[0], axis) : n[0], axis, n.flag("keepdims", true));
  if (last) index = ops::sub(n.b, static_cast<double>(n[0].size(axis) - 1), index);
  return ops::cast(n.b, index, DType::i64);
}

Value import_cum_sum(Site& n) {
  const int64_t axis = normalize_axis(n.constant_int(1, "the axis"), n[0].rank());
  return n.b.add(ops::CumSum{axis, n.flag("exclusive"), n.flag("reverse")}, {n[0]});
}

Value hardmax(Builder& b, Value x, int64_t axis) {
  return ops::cast(b, ops::one_hot(b, ops::arg_reduce(b, true, x, axis, false), x.size(axis), axis), DType::f32);
}

Items import_top_k(Site& n) {
  const int64_t k = n.has(1) ? n.constant_int(1, "k") : n.integer("k");
  const ops::TopElements top = ops::top_k(n.b, n[0], k, n.axis(-1), n.flag("largest", true));
  return items_of({top.values, ops::cast(n.b, top.indices, DType::i64)});
}

template <bool kLog>
Value import_softmax(Site& n) {
  return over_softmax_axes(n, n[0], n.opset,
                           [](Builder& b, Value x, int64_t axis) { return ops::softmax(b, x, axis, kLog); });
}

constexpr std::string_view kReduceInputs = "data:N axes:I?@18-";
constexpr std::string_view kReduceAttributes = "axes:ints@-17 keepdims:int noop_with_empty_axes:int@18-";
constexpr std::string_view kArgAttributes = "axis:int keepdims:int select_last_index:int@12-";

constexpr OperatorRow kReductionRows[] = {
    {"ArgMax", 1, "data:U", kArgAttributes, import_arg_reduce<true>},
    {"ArgMin", 1, "data:U", kArgAttributes, import_arg_reduce<false>},
    {"CumSum", 11, "x:N axis:I", "exclusive:int reverse:int", import_cum_sum},
    {"Hardmax", 1, "input:F", "axis:int", [](Site& n) { return over_softmax_axes(n, n[0], n.opset, hardmax); }},
    {"LogSoftmax", 1, "input:F", "axis:int", import_softmax<true>},
    {"ReduceL1", 1, kReduceInputs, kReduceAttributes,
     [](Site& n) { return reduce_as_node(n, ReduceKind::sum, ops::unary(n.b, ops::Unary::Kind::abs, n[0])); }},
    {"ReduceL2", 1, kReduceInputs, kReduceAttributes,
     [](Site& n) { return through_float(n.b, ops::Unary::Kind::sqrt, sum_of_squares(n)); }},
    {"ReduceLogSum", 1, kReduceInputs, kReduceAttributes,
     [](Site& n) { return through_float(n.b, ops::Unary::Kind::log, import_reduce<ReduceKind::sum>(n)); }},
    {"ReduceLogSumExp", 1, "data:F axes:I?@18-", kReduceAttributes, import_log_sum_exp, "float"},
    {"ReduceMax", 1, "data:M axes:I?@18-", kReduceAttributes, import_reduce<ReduceKind::max>},
    {"ReduceMean", 1, kReduceInputs, kReduceAttributes, import_reduce<ReduceKind::mean>},
    {"ReduceMin", 1, "data:M axes:I?@18-", kReduceAttributes, import_reduce<ReduceKind::min>},
    {"ReduceProd", 1, kReduceInputs, kReduceAttributes, import_reduce<ReduceKind::product>},
    {"ReduceSum", 1, "data:N axes:I?@13-", "axes:ints@-12 keepdims:int noop_with_empty_axes:int@13-",
     import_reduce<ReduceKind::sum>},
    {"ReduceSumSquare", 1, kReduceInputs, kReduceAttributes, sum_of_squares},
    {"Softmax", 1, "input:F", "axis:int", import_softmax<false>},
    {"TopK", 1, "X:N K:I@10-", "axis:int k:int!@-9 largest:int@11- sorted:int~@11-", import_top_k, "float; k up to 256",
     2},
};

}  // namespace

Value over_softmax_axes(Site& n, Value x, int64_t opset, Value (*function)(Builder&, Value, int64_t axis)) {
  const int64_t axis = normalize_axis(n.integer("axis", opset < 13 ? 1 : -1), x.rank());
  if (opset >= 13 || size_between(x.shape(), axis + 1, x.rank()) == 1) return function(n.b, x, axis);
  const Value rows = ops::reshape(n.b, x, {size_between(x.shape(), 0, axis), size_between(x.shape(), axis, x.rank())});
  return ops::reshape(n.b, function(n.b, rows, 1), x.shape());
}

OperatorRows reduction_operators() { return kReductionRows; }

}  // namespace firn::onnx_import
