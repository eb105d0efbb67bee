// Elementwise arithmetic, comparisons and logic, on tensors and on sizes.
#include <cfloat>
#include <cmath>
#include <numbers>

#include "import/pytorch/operators/table.h"
#include "ops/composite/functions.h"

namespace firn::pytorch {
namespace {

/// The type to compute in. The IR's arithmetic is for floats and wide integers.
DType widened(DType dtype) { return dtype == DType::f32 || dtype == DType::i64 ? dtype : DType::i32; }

Value operand(Call& call, std::string_view name) { return call.tensor(name, widened(call.result_dtype())); }

/// Where the result's type does not tell. A number from Python does not widen an integer tensor.
DType common_dtype(Call& call) {
  DType dtype = DType::i32;
  for (const std::string_view name : {"", "other"}) {
    const DType own = call.tensor(name).dtype();
    if (own == DType::f32) return own;
    if (own == DType::i64 && call[name].is_tensor()) dtype = own;
  }
  return dtype;
}

template <UnaryKind Kind>
Values real_function(Call& call) {
  return {ops::unary(call.b, Kind, call.real_self())};
}

template <ops::Function::Kind Kind>
Values composite_function(Call& call) {
  return {ops::function(call.b, Kind, call.real_self())};
}

template <UnaryKind Kind>
Values whole_number(Call& call) {
  return {call.self().type().is_float() ? ops::unary(call.b, Kind, call.self()) : call.self()};
}

Values rounded(Call& call) {
  const double scale = std::pow(10.0, call.number("decimals", 0));
  if (scale == 1) return whole_number<UnaryKind::round>(call);
  return {ops::div(call.b, ops::unary(call.b, UnaryKind::round, ops::mul(call.b, call.real_self(), scale)), scale)};
}

Value towards_zero(Builder& b, Value x) {
  if (!x.type().is_float()) return x;
  const Value sign = ops::unary(b, UnaryKind::sign, x);
  return ops::mul(b, sign, ops::unary(b, UnaryKind::floor, ops::unary(b, UnaryKind::abs, x)));
}

Values truncated(Call& call) { return {towards_zero(call.b, call.self())}; }
Values fraction(Call& call) { return {ops::sub(call.b, call.self(), towards_zero(call.b, call.self()))}; }

Values negated(Call& call) {
  const Value x = operand(call, "");
  return {x.type().is_float() ? ops::unary(call.b, UnaryKind::neg, x) : ops::sub(call.b, 0.0, x)};
}

Values absolute(Call& call) {
  const auto [x, imaginary] = call.parts("");
  Builder& b = call.b;
  if (imaginary) {
    const Value real_square = ops::mul(b, x, x);
    return {ops::unary(b, UnaryKind::sqrt, ops::add(b, real_square, ops::mul(b, imaginary, imaginary)))};
  }
  if (x.type().is_float()) return {ops::unary(b, UnaryKind::abs, x)};
  return {ops::binary(b, BinaryKind::max, operand(call, ""), negated(call).front())};
}

template <int Base>
Values logarithm(Call& call) {
  return {ops::mul(call.b, ops::unary(call.b, UnaryKind::log, call.real_self()), 1 / std::log(Base))};
}

Values power_of_two(Call& call) {
  return {ops::unary(call.b, UnaryKind::exp, ops::mul(call.b, call.real_self(), std::numbers::ln2))};
}

Values reciprocal(Call& call) { return {ops::div(call.b, 1.0, call.real_self())}; }
Values squared(Call& call) { return {ops::mul(call.b, operand(call, ""), operand(call, ""))}; }

Values logit(Call& call) {
  Value x = call.real_self();
  if (call.has("eps")) x = ops::clamp(call.b, x, call.number("eps"), 1 - call.number("eps"));
  return {ops::unary(call.b, UnaryKind::log, ops::div(call.b, x, ops::sub(call.b, 1.0, x)))};
}

template <BinaryKind Kind>
Values arithmetic(Call& call) {
  const Value left = operand(call, "");
  return {ops::binary(call.b, Kind, left, operand(call, "other"))};
}

template <BinaryKind Kind>
Values sum_or_difference(Call& call) {
  const Value x = operand(call, "");
  return {ops::binary(call.b, Kind, x, ops::mul(call.b, operand(call, "other"), call.number("alpha", 1)))};
}

Values reversed_difference(Call& call) {
  const Value x = ops::mul(call.b, operand(call, ""), call.number("alpha", 1));
  return {ops::sub(call.b, operand(call, "other"), x)};
}

Value truncated_quotient(Builder& b, Value x, Value y) { return towards_zero(b, ops::div(b, x, y)); }

Values quotient(Call& call) {
  if (call.text("rounding_mode", "") == "floor") return arithmetic<BinaryKind::floor_div>(call);
  if (!call.has("rounding_mode")) return arithmetic<BinaryKind::div>(call);
  const Value x = operand(call, "");
  return {truncated_quotient(call.b, x, operand(call, "other"))};
}

Values signed_remainder(Call& call) {
  const Value x = operand(call, "");
  return {ops::truncated_mod(call.b, x, operand(call, "other"))};
}

Values power(Call& call) {
  Builder& b = call.b;
  const std::string_view name = call.has("exponent") ? "exponent" : "other";
  const Value x = operand(call, "");
  const double exponent = call[name].is_tensor() ? NAN : call.number(name);
  if (exponent == 1) return {x};
  if (exponent == 2) return {ops::mul(b, x, x)};
  if (exponent == 3) return {ops::mul(b, ops::mul(b, x, x), x)};
  if (std::abs(exponent) == 0.5) return {ops::unary(b, exponent > 0 ? UnaryKind::sqrt : UnaryKind::rsqrt, x)};
  return {ops::binary(b, BinaryKind::pow, x, operand(call, name))};
}

Values hypotenuse(Call& call) {
  const Value x = call.real_self();
  const Value y = call.real("other");
  const Value first = ops::mul(call.b, x, x);
  return {ops::unary(call.b, UnaryKind::sqrt, ops::add(call.b, first, ops::mul(call.b, y, y)))};
}

Values interpolated(Call& call) {
  const Value x = call.real_self();
  const Value span = ops::sub(call.b, call.real("end"), x);
  return {ops::add(call.b, x, ops::mul(call.b, span, call.real("weight")))};
}

template <BinaryKind Kind>
Values plus_scaled(Call& call) {
  const Value first = operand(call, "tensor1");
  const Value term = ops::binary(call.b, Kind, first, operand(call, "tensor2"));
  const Value x = operand(call, "");
  return {ops::add(call.b, x, ops::mul(call.b, term, call.number("value", 1)))};
}

Values clamped(Call& call) {
  Value x = operand(call, "");
  if (x.type().is_float() && !call["min"].is_tensor() && !call["max"].is_tensor()) {
    return {ops::clamp(call.b, x, call.number("min", -INFINITY), call.number("max", INFINITY))};
  }
  if (call.has("min")) x = ops::binary(call.b, BinaryKind::max, x, operand(call, "min"));
  return {call.has("max") ? ops::binary(call.b, BinaryKind::min, x, operand(call, "max")) : x};
}

template <BinaryKind Kind>
Values comparison(Call& call) {
  const Value x = call.tensor("", common_dtype(call));
  return {ops::binary(call.b, Kind, x, call.tensor("other", x.dtype()))};
}

Value truth(Call& call, std::string_view name) {
  const Value x = call.tensor(name);
  if (x.dtype() == DType::boolean) return x;
  if (call.operation.name.starts_with("bitwise")) throw call.unsupported("an integer operand");
  return ops::binary(call.b, BinaryKind::not_equal, ops::cast(call.b, x, widened(x.dtype())), 0.0);
}

template <BinaryKind Kind>
Values logical(Call& call) {
  const Value x = truth(call, "");
  return {ops::binary(call.b, Kind, x, truth(call, "other"))};
}

Values logical_negation(Call& call) { return {ops::unary(call.b, UnaryKind::logical_not, truth(call, ""))}; }

Values either_not_both(Call& call) {
  const Value both = logical<BinaryKind::logical_and>(call).front();
  const Value either = logical<BinaryKind::logical_or>(call).front();
  return {ops::binary(call.b, BinaryKind::logical_and, either, ops::unary(call.b, UnaryKind::logical_not, both))};
}

Values is_nan(Call& call) { return {ops::binary(call.b, BinaryKind::not_equal, call.real_self(), call.real_self())}; }

/// Compares the magnitude with the greatest float.
template <BinaryKind Kind>
Values against_greatest(Call& call) {
  return {ops::binary(call.b, Kind, ops::unary(call.b, UnaryKind::abs, call.real_self()), double{FLT_MAX})};
}

Values made_finite(Call& call) {
  Builder& b = call.b;
  const Value x = call.real_self();
  const auto replaced = [&](Value y, Value where, std::string_view name, double usual) {
    return ops::select(b, where, ops::filled(b, {}, call.number(name, usual)), y);
  };
  Value y = replaced(x, is_nan(call).front(), "nan", 0);
  y = replaced(y, ops::binary(b, BinaryKind::greater, x, double{FLT_MAX}), "posinf", FLT_MAX);
  return {replaced(y, ops::binary(b, BinaryKind::less, x, double{-FLT_MAX}), "neginf", -FLT_MAX)};
}

Values selected(Call& call) {
  if (!call.has("other")) throw call.unsupported("a result whose size depends on the data");
  const Value condition = truth(call, "condition");
  const Value chosen = call.tensor("self", call.result_dtype());
  return {ops::select(call.b, condition, chosen, call.tensor("other", chosen.dtype()))};
}

Values filled_where(Call& call) {
  const Value mask = truth(call, "mask");
  return {ops::select(call.b, mask, call.tensor("value", call.self().dtype()), call.self())};
}

template <BinaryKind Kind, Values (*OfReals)(Call&)>
Values real_or_complex(Call& call) {
  return has_complex_operand(call) ? complex_arithmetic(call, Kind) : OfReals(call);
}

template <BinaryKind Kind, Values (*OfReals)(Call&)>
constexpr OperatorKind also_complex(std::string_view names) {
  return {names, real_or_complex<Kind, OfReals>, Sharing::none, Complexes::whole};
}

}  // namespace

std::span<const OperatorKind> arithmetic_operators() {
  using Function = ops::Function::Kind;
  static constexpr OperatorKind kinds[] = {
      {"abs absolute _operator.abs", absolute, Sharing::none, Complexes::whole},
      {"neg negative _operator.neg", negated, Sharing::none, Complexes::by_parts},
      {"sign sgn", real_function<UnaryKind::sign>},
      {"floor math.floor", whole_number<UnaryKind::floor>},
      {"ceil math.ceil", whole_number<UnaryKind::ceil>},
      {"round", rounded},
      {"trunc fix math.trunc torch.sym_int", truncated},
      {"frac", fraction},
      {"sqrt torch._sym_sqrt", real_function<UnaryKind::sqrt>},
      {"rsqrt", real_function<UnaryKind::rsqrt>},
      {"reciprocal", reciprocal},
      also_complex<BinaryKind::pow, squared>("square"),
      {"exp", real_function<UnaryKind::exp>},
      {"exp2", power_of_two},
      {"expm1 special_expm1", composite_function<Function::expm1>},
      {"log", real_function<UnaryKind::log>},
      {"log2", logarithm<2>},
      {"log10", logarithm<10>},
      {"log1p special_log1p", composite_function<Function::log1p>},
      {"logit special_logit", logit},
      {"sin", real_function<UnaryKind::sin>},
      {"cos", real_function<UnaryKind::cos>},
      {"tan", real_function<UnaryKind::tan>},
      {"asin arcsin", real_function<UnaryKind::asin>},
      {"acos arccos", real_function<UnaryKind::acos>},
      {"atan arctan", real_function<UnaryKind::atan>},
      {"sinh", composite_function<Function::sinh>},
      {"cosh", composite_function<Function::cosh>},
      {"tanh", real_function<UnaryKind::tanh>},
      {"asinh arcsinh", composite_function<Function::asinh>},
      {"acosh arccosh", composite_function<Function::acosh>},
      {"atanh arctanh", composite_function<Function::atanh>},
      {"erf special_erf", real_function<UnaryKind::erf>},
      {"erfc special_erfc", composite_function<Function::erfc>},
      {"sigmoid special_expit", real_function<UnaryKind::sigmoid>},
      {"mish", composite_function<Function::mish>},
      {"selu", composite_function<Function::selu>},
      {"hardswish", real_function<UnaryKind::hard_swish>},
      also_complex<BinaryKind::add, sum_or_difference<BinaryKind::add>>("add _operator.add"),
      also_complex<BinaryKind::sub, sum_or_difference<BinaryKind::sub>>("sub subtract _operator.sub"),
      {"rsub", reversed_difference},
      also_complex<BinaryKind::mul, arithmetic<BinaryKind::mul>>("mul multiply _operator.mul"),
      also_complex<BinaryKind::div, quotient>("div divide true_divide _operator.truediv"),
      {"floor_divide _operator.floordiv", arithmetic<BinaryKind::floor_div>},
      {"remainder _operator.mod", arithmetic<BinaryKind::floor_mod>},
      {"fmod", signed_remainder},
      also_complex<BinaryKind::pow, power>("pow _operator.pow"),
      {"atan2 arctan2", arithmetic<BinaryKind::atan2>},
      {"hypot", hypotenuse},
      {"maximum torch.sym_max", arithmetic<BinaryKind::max>},
      {"minimum torch.sym_min", arithmetic<BinaryKind::min>},
      {"lerp", interpolated},
      {"addcmul", plus_scaled<BinaryKind::mul>},
      {"addcdiv", plus_scaled<BinaryKind::div>},
      {"clamp clip clamp_min clamp_max", clamped},
      {"eq _operator.eq", comparison<BinaryKind::equal>},
      {"ne not_equal _operator.ne", comparison<BinaryKind::not_equal>},
      {"lt less _operator.lt", comparison<BinaryKind::less>},
      {"le less_equal _operator.le", comparison<BinaryKind::less_equal>},
      {"gt greater _operator.gt", comparison<BinaryKind::greater>},
      {"ge greater_equal _operator.ge", comparison<BinaryKind::greater_equal>},
      {"logical_and bitwise_and _operator.and_", logical<BinaryKind::logical_and>},
      {"logical_or bitwise_or _operator.or_", logical<BinaryKind::logical_or>},
      {"logical_xor bitwise_xor", either_not_both},
      {"logical_not bitwise_not torch.sym_not", logical_negation},
      {"isnan", is_nan},
      {"isinf", against_greatest<BinaryKind::greater>},
      {"isfinite", against_greatest<BinaryKind::less_equal>},
      {"nan_to_num", made_finite},
      {"where", selected},
      {"masked_fill", filled_where},
  };
  return kinds;
}

}  // namespace firn::pytorch
