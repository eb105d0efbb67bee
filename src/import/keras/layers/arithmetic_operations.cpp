// Arithmetic written as plain code in a Functional model: TFOpLambda in Keras 2, keras.ops in Keras 3.
#include <cmath>
#include <limits>
#include <numeric>

#include "import/keras/layers/operations.h"

namespace firn::keras {
namespace {

Value float_operand(Call& call) { return ops::cast(call.b, first_operand(call), DType::f32); }

std::pair<Value, Value> two_operands(Call& call) {
  return promoted_operands(call, call.argument(0, {"x", "x1"}), call.argument(1, {"y", "x2", "b", "bias"}));
}

template <BinaryKind Kind>
Signals binary_operation(Call& call) {
  const auto [x, y] = two_operands(call);
  return {ops::binary(call.b, Kind, x, y)};
}

Signals divide_operation(Call& call) {
  const auto [x, y] = two_operands(call);
  const Value dividend = ops::cast(call.b, x, DType::f32);
  return {ops::div(call.b, dividend, ops::cast(call.b, y, DType::f32))};
}

template <UnaryKind Kind>
Signals unary_operation(Call& call) {
  return {ops::unary(call.b, Kind, first_operand(call))};
}

template <UnaryKind Kind>
Signals float_operation(Call& call) {
  return {ops::unary(call.b, Kind, float_operand(call))};
}

Signals round_operation(Call& call) {
  if (call.option("decimals").integer_or(0) != 0) throw call.unsupported("the option \"decimals\"");
  return unary_operation<UnaryKind::round>(call);
}

Signals square_operation(Call& call) { return {ops::mul(call.b, first_operand(call), first_operand(call))}; }

Signals reciprocal_operation(Call& call) { return {ops::div(call.b, 1.0, float_operand(call))}; }

template <FunctionKind Kind>
Signals function_operation(Call& call) {
  return {ops::function(call.b, Kind, float_operand(call))};
}

template <int Base>
Signals logarithm_operation(Call& call) {
  return {ops::mul(call.b, ops::unary(call.b, UnaryKind::log, float_operand(call)), 1 / std::log(Base))};
}

Signals activation_operation(Call& call) {
  const Config function{.kind = Config::Kind::text, .string = operation_name(call.layer)};
  if (call.keyword("beta").number_or(1) != 1) throw call.unsupported("the option \"beta\"");
  return {activate(call.b, function, float_operand(call), call.is_keras3())};
}

Signals relu_operation(Call& call) { return {general_relu(call, float_operand(call))}; }

Signals leaky_relu_operation(Call& call) {
  return {ops::leaky_relu(call.b, float_operand(call), call.argument(1, {"alpha", "negative_slope"}).number_or(0.2))};
}

Signals elu_operation(Call& call) {
  return {ops::elu(call.b, float_operand(call), call.argument(1, {"alpha"}).number_or(1))};
}

Signals gelu_operation(Call& call) {
  const bool approximate = call.argument(1, {"approximate"}).flag_or(call.is_keras3());
  return {ops::unary(call.b, approximate ? UnaryKind::gelu_tanh : UnaryKind::gelu, float_operand(call))};
}

template <bool Log>
Signals softmax_operation(Call& call) {
  const Config& axis = call.argument(1, {"axis"});
  const Value x = float_operand(call);
  if (!axis.is_null() || !call.is_keras3()) return {ops::softmax(call.b, x, axis.integer_or(-1), Log)};
  throw call.unsupported("axis=None");
}

Signals clip_operation(Call& call) {
  const Config& low = call.argument(1, {"clip_value_min", "x_min"});
  const Config& high = call.argument(2, {"clip_value_max", "x_max"});
  const Value x = first_operand(call);
  if (x.type().is_float() && low.is_number() && high.is_number()) {
    return {ops::clamp(call.b, x, static_cast<float>(low.value), static_cast<float>(high.value))};
  }
  const Value capped = ops::binary(call.b, BinaryKind::min, x, call.tensor(high, x.dtype()));
  return {ops::binary(call.b, BinaryKind::max, capped, call.tensor(low, x.dtype()))};
}

Signals where_operation(Call& call) {
  const Value condition = ops::cast(call.b, call.tensor(call.argument(0, {"condition"})), DType::boolean);
  const auto [x, y] = promoted_operands(call, call.argument(1, {"x", "x1"}), call.argument(2, {"y", "x2"}));
  return {ops::select(call.b, condition, x, y)};
}

Signals cast_operation(Call& call) {
  return {ops::cast(call.b, first_operand(call), parse_dtype(call.argument(1, {"dtype"})))};
}

Value reduced(Call& call, ReduceKind kind, Value x) {
  return ops::reduce(call.b, kind, x, named_or_all_axes(call, x), call.argument(2, {"keepdims"}).flag_or(false));
}

/// Keras 3 adds and multiplies narrow integers as int32.
Value widened_for_sums(Call& call, Value x) {
  return call.is_keras3() && size_of(x.dtype()) < 4 ? ops::cast(call.b, x, DType::i32) : x;
}

template <ReduceKind Kind>
Signals reduce_operation(Call& call) {
  Value x = first_operand(call);
  if (Kind == ReduceKind::mean && call.is_keras3()) x = ops::cast(call.b, x, DType::f32);
  if (Kind == ReduceKind::sum || Kind == ReduceKind::product) {
    const Value requested = in_requested_type(call, widened_for_sums(call, x));
    if (call.is_keras3() && call.option("dtype").is_text() && requested.dtype() != x.dtype()) {
      throw error("unsupported",
                  "the result depends on Keras's backend: TensorFlow ignores this \"dtype\", and the others do not")
          .help("call keras.ops.cast on the operand instead");
    }
    x = requested;
  }
  return {reduced(call, Kind, x)};
}

template <ReduceKind Kind>
Signals logical_reduce_operation(Call& call) {
  return {reduced(call, Kind, ops::cast(call.b, first_operand(call), DType::boolean))};
}

template <bool Root>
Signals variance_operation(Call& call) {
  const Value x = float_operand(call);
  const Value centred = ops::sub(call.b, x, ops::reduce(call.b, ReduceKind::mean, x, named_or_all_axes(call, x), true));
  const Value variance = reduced(call, ReduceKind::mean, ops::mul(call.b, centred, centred));
  return {Root ? ops::unary(call.b, UnaryKind::sqrt, variance) : variance};
}

Signals log_sum_exp_operation(Call& call) {
  const Value x = float_operand(call);
  const Value peak = ops::reduce(call.b, ReduceKind::max, x, named_or_all_axes(call, x), true);
  const Value sum = reduced(call, ReduceKind::sum, ops::unary(call.b, UnaryKind::exp, ops::sub(call.b, x, peak)));
  const Value logarithm = ops::unary(call.b, UnaryKind::log, sum);
  return {ops::add(call.b, logarithm, ops::reshape(call.b, peak, sum.shape()))};
}

/// Keras 3's default norm, which is Euclidean over one axis or two.
Signals norm_operation(Call& call) {
  if (!call.is_keras3()) throw call.unsupported("tf.norm");
  const Config& order = call.option("ord");
  const Value x = float_operand(call);
  if (!order.is_null() && (order.value != 2 || named_or_all_axes(call, x).size() != 1))
    throw call.unsupported("this norm");
  return {ops::unary(call.b, UnaryKind::sqrt, reduced(call, ReduceKind::sum, ops::mul(call.b, x, x)))};
}

/// With the weights of ITU-R BT.601, as TensorFlow rounds them.
Signals grayscale_operation(Call& call) {
  const Value x = first_operand(call);
  if (is_channels_first(call) || !x.type().is_float()) throw call.unsupported("an integer or channels-first image");
  if (x.size(-1) == 1) return {x};
  return {ops::dense(call.b, x, call.b.constant(Tensor::from_floats({1, 3}, {0.2989F, 0.587F, 0.114F})), {})};
}

template <bool Greatest>
Signals arg_reduce_operation(Call& call) {
  const Config& axis = call.argument(1, {"axis"});
  const Config& type = call.keyword("output_type");
  const bool keep = call.option("keepdims").flag_or(false);
  const Value x = first_operand(call);
  const bool flattens = axis.is_null() && call.is_keras3();
  Value index =
      ops::arg_reduce(call.b, Greatest, flattens ? ops::reshape(call.b, x, {-1}) : x, axis.integer_or(0), keep);
  if (flattens && keep) index = ops::reshape(call.b, index, Shape(x.rank(), 1));
  return {call.is_keras3() ? index : ops::cast(call.b, index, type.is_null() ? DType::i64 : parse_dtype(type))};
}

Signals cumsum_operation(Call& call) {
  const Config& axis = call.argument(1, {"axis"});
  Value x = in_requested_type(call, first_operand(call));
  if (x.dtype() == DType::boolean) x = ops::cast(call.b, x, DType::i32);
  if (axis.is_null() && call.is_keras3()) x = ops::reshape(call.b, x, {-1});
  const ops::CumSum sum{normalize_axis(axis.integer_or(0), x.rank()), call.keyword("exclusive").flag_or(false),
                        call.keyword("reverse").flag_or(false)};
  return {call.b.add(sum, {x})};
}

Signals l2_normalize_operation(Call& call) {
  const Value x = float_operand(call);
  return {l2_normalized(call.b, x, named_or_all_axes(call, x), call.keyword("epsilon").number_or(1e-12))};
}

Signals normalize_operation(Call& call) {
  if (!call.is_keras3() || call.option("order").integer_or(2) != 2) throw call.unsupported("this norm");
  const Value x = float_operand(call);
  const double least = call.option("epsilon").number_or(1e-7);
  return {l2_normalized(call.b, x, named_or_all_axes(call, x), least * least)};
}

Signals matmul_operation(Call& call) {
  auto [x, y] = two_operands(call);
  if (call.keyword("transpose_a").flag_or(false)) x = ops::move_axis(call.b, x, -1, -2);
  if (call.keyword("transpose_b").flag_or(false)) y = ops::move_axis(call.b, y, -1, -2);
  return {ops::matmul(call.b, x, y)};
}

Signals einsum_operation(Call& call) {
  if (!call.is_keras3()) throw call.unsupported("tf.einsum");
  Values operands;
  for (size_t i = 0; i < call.positional_count(); ++i) operands.push_back(call.tensor(call.argument(i, {})));
  return {ops::einsum(call.b, call.required("subscripts").text(), operands)};
}

}  // namespace

Axes named_or_all_axes(Call& call, Value x) {
  if (const Config& axis = call.argument(1, {"axis"}); !axis.is_null()) return call.integers(axis);
  Axes all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Value in_requested_type(Call& call, Value x) {
  const Config& type = call.is_keras3() ? call.option("dtype") : call.keyword("dtype");
  return type.is_text() ? ops::cast(call.b, x, parse_dtype(type)) : x;
}

std::pair<Value, Value> promoted_operands(Call& call, const Config& first, const Config& second) {
  const bool second_decides = !first.is_tensor() && second.is_tensor();
  const Value decider = call.tensor(second_decides ? second : first);
  const Value x = call.tensor(first, decider.dtype());
  const Value y = call.tensor(second, decider.dtype());
  if (x.dtype() == y.dtype()) return {x, y};
  DType common = size_of(x.dtype()) > size_of(y.dtype()) || y.dtype() == DType::boolean ? x.dtype() : y.dtype();
  if (x.type().is_float() || y.type().is_float()) common = DType::f32;
  return {ops::cast(call.b, x, common), ops::cast(call.b, y, common)};
}

std::span<const LayerKind> arithmetic_operations() {
  static constexpr LayerKind kinds[] = {
      {"add biasadd", binary_operation<BinaryKind::add>},
      {"subtract", binary_operation<BinaryKind::sub>},
      {"multiply", binary_operation<BinaryKind::mul>},
      {"divide truediv truedivide realdiv", divide_operation},
      {"floordiv floordivide", binary_operation<BinaryKind::floor_div>},
      {"floormod mod", binary_operation<BinaryKind::floor_mod>},
      {"pow power", binary_operation<BinaryKind::pow>},
      {"maximum", binary_operation<BinaryKind::max>},
      {"minimum", binary_operation<BinaryKind::min>},
      {"squareddifference", binary_operation<BinaryKind::squared_difference>},
      {"atan2 arctan2", binary_operation<BinaryKind::atan2>},
      {"equal eq", binary_operation<BinaryKind::equal>},
      {"notequal ne", binary_operation<BinaryKind::not_equal>},
      {"less", binary_operation<BinaryKind::less>},
      {"lessequal", binary_operation<BinaryKind::less_equal>},
      {"greater", binary_operation<BinaryKind::greater>},
      {"greaterequal", binary_operation<BinaryKind::greater_equal>},
      {"logicaland", binary_operation<BinaryKind::logical_and>},
      {"logicalor", binary_operation<BinaryKind::logical_or>},
      {"logicalnot", unary_operation<UnaryKind::logical_not>},
      {"abs absolute", unary_operation<UnaryKind::abs>},
      {"negative", unary_operation<UnaryKind::neg>},
      {"sign", unary_operation<UnaryKind::sign>},
      {"floor", float_operation<UnaryKind::floor>},
      {"ceil", float_operation<UnaryKind::ceil>},
      {"sqrt", float_operation<UnaryKind::sqrt>},
      {"rsqrt", float_operation<UnaryKind::rsqrt>},
      {"exp", float_operation<UnaryKind::exp>},
      {"log", float_operation<UnaryKind::log>},
      {"sin", float_operation<UnaryKind::sin>},
      {"cos", float_operation<UnaryKind::cos>},
      {"tan", float_operation<UnaryKind::tan>},
      {"atan arctan", float_operation<UnaryKind::atan>},
      {"erf", float_operation<UnaryKind::erf>},
      {"round", round_operation},
      {"square", square_operation},
      {"reciprocal", reciprocal_operation},
      {"log2", logarithm_operation<2>},
      {"log10", logarithm_operation<10>},
      {"log1p", function_operation<FunctionKind::log1p>},
      {"expm1", function_operation<FunctionKind::expm1>},
      {"sinh", function_operation<FunctionKind::sinh>},
      {"cosh", function_operation<FunctionKind::cosh>},
      {"asinh arcsinh", function_operation<FunctionKind::asinh>},
      {"acosh arccosh", function_operation<FunctionKind::acosh>},
      {"atanh arctanh", function_operation<FunctionKind::atanh>},
      {"relu6 sigmoid tanh softplus softsign selu silu swish mish hardsigmoid hardsilu hardtanh logsigmoid",
       activation_operation},
      {"relu", relu_operation},
      {"leakyrelu", leaky_relu_operation},
      {"elu", elu_operation},
      {"gelu", gelu_operation},
      {"softmax", softmax_operation<false>},
      {"logsoftmax", softmax_operation<true>},
      {"clip clipbyvalue", clip_operation},
      {"where", where_operation},
      {"cast", cast_operation},
      {"sum reducesum", reduce_operation<ReduceKind::sum>},
      {"mean reducemean", reduce_operation<ReduceKind::mean>},
      {"max amax reducemax", reduce_operation<ReduceKind::max>},
      {"min amin reducemin", reduce_operation<ReduceKind::min>},
      {"prod reduceprod", reduce_operation<ReduceKind::product>},
      {"any reduceany", logical_reduce_operation<ReduceKind::max>},
      {"all reduceall", logical_reduce_operation<ReduceKind::min>},
      {"var reducevariance", variance_operation<false>},
      {"std reducestd", variance_operation<true>},
      {"logsumexp reducelogsumexp", log_sum_exp_operation},
      {"norm", norm_operation},
      {"rgbtograyscale image.rgbtograyscale", grayscale_operation},
      {"argmax", arg_reduce_operation<true>},
      {"argmin", arg_reduce_operation<false>},
      {"cumsum", cumsum_operation},
      {"l2normalize", l2_normalize_operation},
      {"normalize", normalize_operation},
      {"matmul", matmul_operation},
      {"einsum", einsum_operation},
  };
  return kinds;
}

}  // namespace firn::keras
