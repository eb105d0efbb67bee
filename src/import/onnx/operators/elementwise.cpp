#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/onnx/tensors.h"
#include "import/onnx/operators/shared.h"
#include "ops/composite/functions.h"

namespace firn::onnx_import {
namespace {

using UnaryKind = ops::Unary::Kind;
using BinaryKind = ops::Binary::Kind;
using FunctionKind = ops::Function::Kind;

template <UnaryKind kKind>
Value import_unary(Site& n) {
  return ops::unary(n.b, kKind, n[0]);
}

/// Before opset 7, the second operand could line up with the first from `axis` on.
Value second_operand(Site& n) {
  if (!n.flag("broadcast") || !n.has_attribute("axis")) return n[1];
  Shape shape = n[1].shape();
  const int64_t rank = n[0].rank() - n.axis(0);
  if (rank < n[1].rank()) throw invalid("the second input does not fit into the first from that axis on");
  shape.resize(rank, 1);
  return ops::reshape(n.b, n[1], shape);
}

template <BinaryKind kKind>
Value import_binary(Site& n) {
  return ops::binary(n.b, kKind, n[0], second_operand(n));
}

template <BinaryKind kKind>
Value import_chain(Site& n) {
  Value result = n[0];
  for (size_t i = 1; i < n.items.size(); ++i) result = ops::binary(n.b, kKind, result, n[i]);
  return result;
}

Value import_activation(Site& n) {
  return activate(n.b, n.node.op_type(), n[0], n.optional_real("alpha"), n.optional_real("beta"));
}

template <FunctionKind kKind>
Value import_function(Site& n) {
  ops::Function op{kKind};
  op.alpha = n.real("alpha", kKind == FunctionKind::celu ? 1 : op.alpha);
  op.scale = n.real("gamma", op.scale);
  return n.b.add(op, {n[0]});
}

Value import_gelu(Site& n) {
  const bool exact = n.choice("approximate", {"none", "tanh"}) == "none";
  return ops::unary(n.b, exact ? UnaryKind::gelu : UnaryKind::gelu_tanh, n[0]);
}

Value import_prelu(Site& n) {
  // Before opset 7, a vector of slopes has one for each channel.
  const bool by_channel = n.opset < 7 && n[1].rank() == 1 && n[0].rank() > 1;
  const Value slope = by_channel ? along_axis(n.b, n[1], 1, n[0].rank()) : n[1];
  if (broadcast_shapes(n[0].shape(), slope.shape()) != n[0].shape()) {
    throw invalid("slopes of shape {} do not fit an input of shape {}", to_string(slope.shape()),
                  to_string(n[0].shape()));
  }
  return ops::binary(n.b, BinaryKind::prelu, n[0], slope);
}

Value import_clip(Site& n) {
  const auto is_fixed = [&](size_t i) { return !n.has(i) || n[i].constant() != nullptr; };
  if (n[0].type().is_float() && is_fixed(1) && is_fixed(2)) {
    const float low = n.has(1) ? n.constant_float(1, "the lower bound") : n.real("min", -INFINITY);
    const float high = n.has(2) ? n.constant_float(2, "the upper bound") : n.real("max", INFINITY);
    constexpr float kLargest = std::numeric_limits<float>::max();  // how exporters write "no bound"
    return ops::clamp(n.b, n[0], low == -kLargest ? -INFINITY : std::min(low, high),
                      high == kLargest ? INFINITY : high);
  }
  Value x = n[0];
  if (n.has(1)) x = ops::binary(n.b, BinaryKind::max, x, ops::reshape(n.b, n[1], {}));
  if (n.has(2)) x = ops::binary(n.b, BinaryKind::min, x, ops::reshape(n.b, n[2], {}));
  return x;
}

Value import_shrink(Site& n) {
  const Value x = ops::cast(n.b, n[0], DType::f32);
  const Value beyond = ops::binary(n.b, BinaryKind::greater, ops::unary(n.b, UnaryKind::abs, x), n.real("lambd", 0.5F));
  const Value moved = ops::sub(n.b, x, ops::mul(n.b, ops::unary(n.b, UnaryKind::sign, x), n.real("bias", 0)));
  return ops::cast(n.b, ops::select(n.b, beyond, moved, ops::scalar_like(n.b, x, 0)), n[0].dtype());
}

Value import_pow(Site& n) {
  const Value exponent = second_operand(n);
  // Powers of integers outgrow a float's digits.
  const auto is_whole = [](float each) { return each >= 0 && each < 64 && each == std::floor(each); };
  const bool stays_whole =
      exponent.constant() != nullptr && std::ranges::all_of(exponent.constant()->to_floats(), is_whole);
  const DType common = exponent.type().is_float() && !stays_whole ? DType::f32 : n[0].dtype();
  const Value base = ops::cast(n.b, n[0], common);
  const Value power = ops::binary(n.b, BinaryKind::pow, base, ops::cast(n.b, exponent, common));
  return ops::cast(n.b, power, n[0].dtype());
}

Value import_mod(Site& n) {
  return n.flag("fmod") ? ops::truncated_mod(n.b, n[0], n[1]) : ops::binary(n.b, BinaryKind::floor_mod, n[0], n[1]);
}

Value import_bit_shift(Site& n) {
  if (n[0].dtype() != DType::u8) throw unsupported("shifts of other types than uint8", "multiply or divide instead");
  const Value x = ops::cast(n.b, n[0], DType::i32);
  const Value count = ops::binary(n.b, BinaryKind::min, ops::cast(n.b, n[1], DType::i32), 8.0);
  const Value factor =
      ops::gather(n.b, ops::int_constant(n.b, {9}, {1, 2, 4, 8, 16, 32, 64, 128, 256}, DType::i32), count, 0);
  const bool left = n.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return ops::cast(n.b, ops::binary(n.b, left ? BinaryKind::mul : BinaryKind::div, x, factor), DType::u8);
}

Value import_is_inf(Site& n) {
  const bool negative = n.flag("detect_negative", true);
  const bool positive = n.flag("detect_positive", true);
  if (!negative && !positive) return ops::filled(n.b, n[0].shape(), 0, DType::boolean);
  const Value x = negative && positive ? ops::unary(n.b, UnaryKind::abs, n[0]) : n[0];
  return ops::binary(n.b, BinaryKind::equal, x, positive ? INFINITY : -INFINITY);
}

Value import_where(Site& n) {
  const Tensor* condition = n[0].constant();
  if (condition == nullptr || condition->count() != 1) return ops::select(n.b, n[0], n[1], n[2]);
  const Shape shape = broadcast_shapes(n[0].shape(), broadcast_shapes(n[1].shape(), n[2].shape()));
  return ops::broadcast_to(n.b, n[condition->to_ints().front() != 0 ? 1 : 2], shape);
}

/// Floats of every width are float32 at run time, but a constant is rounded as the cast demands.
Items cast_to(Site& n, int64_t data_type) {
  if ((data_type == onnx::TensorProto::STRING) != (n.items[0].data_type == onnx::TensorProto::STRING)) {
    throw unsupported("casts between strings and numbers", "cut them off with --inputs or --outputs");
  }
  const DType dtype = dtype_for(data_type);
  const Item result{ops::cast(n.b, n[0], dtype), static_cast<int32_t>(data_type)};
  if (onnx::data_type_of(dtype) == data_type || data_type == n.items[0].data_type) return {result};
  if (n[0].constant() != nullptr) {
    const Tensor& wide = *result.value.constant();
    return {{n.b.constant(onnx::to_tensor(onnx::to_proto("", wide, result.data_type))), result.data_type}};
  }
  if (dtype == DType::f32) return {result};
  throw unsupported(fmt::format("casts to {} at run time", onnx::data_type_name(data_type)), "cast to int32 instead");
}

constexpr std::string_view kOldBroadcast = "axis:int~@-6 broadcast:int@-6";
constexpr std::string_view kCastLimits = "no strings or 8-bit floats";

constexpr OperatorRow kElementwiseRows[] = {
    {"Abs", 1, "X:N", "", import_unary<UnaryKind::abs>},
    {"Acos", 7, "input:F", "", import_unary<UnaryKind::acos>},
    {"Acosh", 9, "input:F", "", import_function<FunctionKind::acosh>},
    {"Add", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::add>},
    {"And", 1, "A:B B:B", kOldBroadcast, import_binary<BinaryKind::logical_and>},
    {"Asin", 7, "input:F", "", import_unary<UnaryKind::asin>},
    {"Asinh", 9, "input:F", "", import_function<FunctionKind::asinh>},
    {"Atan", 7, "input:F", "", import_unary<UnaryKind::atan>},
    {"Atanh", 9, "input:F", "", import_function<FunctionKind::atanh>},
    {"BitShift", 11, "X:N Y:N", "direction:string!", import_bit_shift, "uint8"},
    {"Cast", 6, "input:U", "to:int! saturate:int~@19- round_mode:string~@24-",
     [](Site& n) { return cast_to(n, n.integer("to")); }, kCastLimits},
    {"CastLike", 15, "input:U target_type:U", "saturate:int~@19- round_mode:string~@24-",
     [](Site& n) { return cast_to(n, n.items[1].data_type); }, kCastLimits},
    {"Ceil", 1, "X:F", "", import_unary<UnaryKind::ceil>},
    {"Celu", 12, "X:F", "alpha:float", import_function<FunctionKind::celu>},
    {"Clip", 1, "input:M min:M?@11- max:M?@11-", "min:float@-10 max:float@-10", import_clip},
    {"Cos", 7, "input:F", "", import_unary<UnaryKind::cos>},
    {"Cosh", 9, "input:F", "", import_function<FunctionKind::cosh>},
    {"Div", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::div>},
    {"Elu", 1, "X:F", "alpha:float", import_activation},
    {"Equal", 1, "A:T B:T", kOldBroadcast, import_binary<BinaryKind::equal>},
    {"Erf", 9, "input:F", "", import_unary<UnaryKind::erf>},
    {"Exp", 1, "input:F", "", import_unary<UnaryKind::exp>},
    {"Expm1", 29, "input:F", "", import_function<FunctionKind::expm1>},
    {"Floor", 1, "X:F", "", import_unary<UnaryKind::floor>},
    {"GeGLU", 29, "A:F B:F", "approximate:string", [](Site& n) { return ops::mul(n.b, import_gelu(n), n[1]); }},
    {"Gelu", 20, "X:F", "approximate:string", import_gelu},
    {"Greater", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::greater>},
    {"GreaterOrEqual", 12, "A:N B:N", "", import_binary<BinaryKind::greater_equal>},
    {"HardSigmoid", 1, "X:F", "alpha:float beta:float", import_activation},
    {"HardSwish", 14, "X:F", "", import_unary<UnaryKind::hard_swish>},
    {"IsInf", 10, "X:F", "detect_negative:int detect_positive:int", import_is_inf},
    {"IsNaN", 9, "X:F", "", [](Site& n) { return ops::binary(n.b, BinaryKind::not_equal, n[0], n[0]); }},
    {"LeakyRelu", 1, "X:F", "alpha:float", import_activation},
    {"Less", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::less>},
    {"LessOrEqual", 12, "A:N B:N", "", import_binary<BinaryKind::less_equal>},
    {"Log", 1, "input:F", "", import_unary<UnaryKind::log>},
    {"Log1p", 29, "input:F", "", import_function<FunctionKind::log1p>},
    {"Max", 1, "data:M*", "", import_chain<BinaryKind::max>},
    {"Mean", 1, "data:F*", "",
     [](Site& n) { return ops::mul(n.b, import_chain<BinaryKind::add>(n), 1.0 / n.items.size()); }},
    {"Min", 1, "data:M*", "", import_chain<BinaryKind::min>},
    {"Mish", 18, "X:F", "", import_function<FunctionKind::mish>},
    {"Mod", 10, "A:N B:N", "fmod:int", import_mod},
    {"Mul", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::mul>},
    {"Neg", 1, "X:N", "", import_unary<UnaryKind::neg>},
    {"Not", 1, "X:B", "", import_unary<UnaryKind::logical_not>},
    {"Or", 1, "A:B B:B", kOldBroadcast, import_binary<BinaryKind::logical_or>},
    {"PRelu", 1, "X:N slope:N", "", import_prelu},
    {"Pow", 1, "X:N Y:U", kOldBroadcast, import_pow},
    {"Reciprocal", 1, "X:F", "", [](Site& n) { return ops::div(n.b, 1.0, n[0]); }},
    {"Relu", 1, "X:N", "", import_activation},
    {"Round", 11, "X:F", "", import_unary<UnaryKind::round>},
    {"Selu", 1, "X:F", "alpha:float gamma:float", import_function<FunctionKind::selu>},
    {"Shrink", 9, "input:N", "bias:float lambd:float", import_shrink},
    {"Sigmoid", 1, "X:F", "", import_activation},
    {"Sign", 9, "input:N", "", import_unary<UnaryKind::sign>},
    {"Sin", 7, "input:F", "", import_unary<UnaryKind::sin>},
    {"Sinh", 9, "input:F", "", import_function<FunctionKind::sinh>},
    {"Softplus", 1, "X:F", "", import_activation},
    {"Softsign", 1, "input:F", "", import_activation},
    {"Sqrt", 1, "X:F", "", import_unary<UnaryKind::sqrt>},
    {"Sub", 1, "A:N B:N", kOldBroadcast, import_binary<BinaryKind::sub>},
    {"Sum", 1, "data:F*", "", import_chain<BinaryKind::add>},
    {"SwiGLU", 28, "A:F B:F", "alpha:float",
     [](Site& n) { return ops::mul(n.b, ops::swish(n.b, n[0], n.real("alpha", 1)), n[1]); }},
    {"Swish", 24, "X:F", "alpha:float", [](Site& n) { return ops::swish(n.b, n[0], n.real("alpha", 1)); }},
    {"Tan", 7, "input:F", "", import_unary<UnaryKind::tan>},
    {"Tanh", 1, "input:F", "", import_activation},
    {"ThresholdedRelu", 10, "X:F", "alpha:float", import_activation},
    {"Where", 9, "condition:B X:M Y:M", "", import_where},
    {"Xor", 1, "A:B B:B", kOldBroadcast, import_binary<BinaryKind::not_equal>},
};

}  // namespace

Value activate(Builder& b, std::string_view name, Value x, std::optional<float> alpha, std::optional<float> beta) {
  const auto affine = [&](float slope, float offset) {
    return ops::add(b, ops::mul(b, x, alpha.value_or(slope)), beta.value_or(offset));
  };
  if (name == "Relu") return x.type().is_float() ? ops::relu(b, x) : ops::binary(b, BinaryKind::max, x, 0.0);
  if (name == "Sigmoid") return ops::unary(b, UnaryKind::sigmoid, x);
  if (name == "Tanh") return ops::unary(b, UnaryKind::tanh, x);
  if (name == "Softplus") return ops::unary(b, UnaryKind::softplus, x);
  if (name == "Softsign") return ops::function(b, FunctionKind::softsign, x);
  if (name == "LeakyRelu") return ops::leaky_relu(b, x, alpha.value_or(0.01F));
  if (name == "Elu") return ops::elu(b, x, alpha.value_or(1));
  if (name == "Affine") return affine(1, 0);
  if (name == "HardSigmoid") return ops::clamp(b, affine(0.2F, 0.5F), 0, 1);
  if (name == "ScaledTanh") {
    return ops::mul(b, ops::unary(b, UnaryKind::tanh, ops::mul(b, x, beta.value_or(1))), alpha.value_or(1));
  }
  if (name == "ThresholdedRelu") return ops::thresholded_relu(b, x, alpha.value_or(1));
  throw invalid("\"{}\" is not an activation function", name);
}

OperatorRows elementwise_operators() { return kElementwiseRows; }

}  // namespace firn::onnx_import
