// Arithmetic, activations and comparisons.
#include <algorithm>
#include <limits>

#include "import/tensorflow/operators/rules.h"
#include "ops/compose.h"
#include "ops/composite/functions.h"

namespace firn::tensorflow {
namespace {

using UnaryKind = ops::Unary::Kind;
using BinaryKind = ops::Binary::Kind;
using FunctionKind = ops::Function::Kind;

template <FunctionKind kind>
Results function_rule(const Call& c) {
  return ops::function(c.b, kind, c.in(0));
}

template <UnaryKind kind>
Results unary_rule(const Call& c) {
  return ops::unary(c.b, kind, c.in(0));
}

template <BinaryKind kind>
Results binary_rule(const Call& c) {
  return ops::binary(c.b, kind, c.in(0), c.in(1));
}

Value abs_of(Builder& b, Value x) { return ops::unary(b, UnaryKind::abs, x); }

Results relu(const Call& c) { return ops::relu(c.b, c.in(0)); }
Results relu6(const Call& c) { return ops::clamp(c.b, c.in(0), 0, 6); }
Results square(const Call& c) { return ops::mul(c.b, c.in(0), c.in(0)); }
Results reciprocal(const Call& c) { return ops::div(c.b, 1.0, c.in(0)); }
Results is_nan(const Call& c) { return ops::binary(c.b, BinaryKind::not_equal, c.in(0), c.in(0)); }

template <BinaryKind comparison>
Results compare_with_greatest_float(const Call& c) {
  return ops::binary(c.b, comparison, abs_of(c.b, c.in(0)), double{std::numeric_limits<float>::max()});
}

Results leaky_relu(const Call& c) { return ops::leaky_relu(c.b, c.in(0), c.attributes().real("alpha", 0.2F)); }

/// Zero wherever the second operand is.
template <BinaryKind kind>
Results unless_zero(const Call& c) {
  const Value zero = ops::scalar_like(c.b, c.in(1), 0);
  const Value is_zero = ops::binary(c.b, BinaryKind::equal, c.in(1), zero);
  const Value safe = ops::select(c.b, is_zero, ops::scalar_like(c.b, zero, 1), c.in(1));
  return ops::select(c.b, is_zero, zero, ops::binary(c.b, kind, c.in(0), safe));
}

/// TensorFlow rounds the quotient to float first, so that 1 // 0.1 is 10. The IR's floor_div gives 9.
Results floor_div(const Call& c) {
  if (!c.in(0).type().is_float()) return binary_rule<BinaryKind::floor_div>(c);
  return ops::unary(c.b, UnaryKind::floor, ops::div(c.b, c.in(0), c.in(1)));
}

Results truncate_div(const Call& c) {
  const Value quotient = ops::div(c.b, c.in(0), c.in(1));
  if (!quotient.type().is_float()) return quotient;
  const Value whole = ops::unary(c.b, UnaryKind::floor, abs_of(c.b, quotient));
  return ops::mul(c.b, ops::unary(c.b, UnaryKind::sign, quotient), whole);
}

Results truncate_mod(const Call& c) { return ops::truncated_mod(c.b, c.in(0), c.in(1)); }

Results add_n(const Call& c) {
  Value sum = c.in(0);
  for (size_t i = 1; i < c.inputs.size(); ++i) sum = ops::add(c.b, sum, c.in(i));
  return sum;
}

Results bias_add(const Call& c) {
  Shape shape = c.in(1).shape();
  if (c.channels_first()) shape.resize(std::max<int64_t>(c.in(0).rank() - 1, 1), 1);
  return ops::add(c.b, c.in(0), ops::reshape(c.b, c.in(1), shape));
}

Results clip_by_value(const Call& c) {
  const auto is_number = [](Value bound) { return bound.constant() != nullptr && bound.rank() == 0; };
  if (c.in(0).type().is_float() && is_number(c.in(1)) && is_number(c.in(2))) {
    const float low = c.real(1, "the lower bound");
    return ops::clamp(c.b, c.in(0), low, std::max(low, c.real(2, "the upper bound")));
  }
  return ops::binary(c.b, BinaryKind::max, ops::binary(c.b, BinaryKind::min, c.in(0), c.in(2)), c.in(1));
}

Results select(const Call& c) {
  Shape shape = c.in(0).shape();
  // The first version's condition may be a vector that chooses whole rows.
  if (c.node.op == "Select" && shape.size() == 1) shape.resize(std::max<int64_t>(c.in(1).rank(), 1), 1);
  return ops::select(c.b, ops::reshape(c.b, c.in(0), shape), c.in(1), c.in(2));
}

// Keras 3's argmax and argmin read each element's sign bit, as bitcast(x) & INT32_MIN. The IR has no operators on
// bits, so these two rules accept that pair alone, and the first does the work of both. support_check.cpp refuses
// other readers of a Bitcast.

Results bitcast(const Call& c) {
  const Value x = c.in(0);
  if (!x.type().is_float() || c.attributes().type("type", DataType::invalid) != DataType::i32 ||
      c.attributes().type("T", DataType::invalid) != DataType::f32) {
    throw unsupported_use("a Bitcast other than from float32 to int32");
  }
  if (x.constant() != nullptr) return c.b.constant(x.constant()->viewed_as({DType::i32, x.shape()}));
  // The reciprocal shows the sign of a zero.
  const Value either = ops::binary(c.b, BinaryKind::min, x, ops::div(c.b, 1.0, x));
  const Value is_negative = ops::cast(c.b, ops::binary(c.b, BinaryKind::less, either, 0.0), DType::i32);
  return ops::mul(c.b, is_negative, double{INT32_MIN});
}

Results bitwise_and(const Call& c) {
  const Tensor* mask = c.in(1).constant();
  if (c.graph[c.node.input(0)].op != "Bitcast" || mask == nullptr || mask->rank() != 0 ||
      mask->to_ints() != Shape{INT32_MIN}) {
    throw unsupported_use("a BitwiseAnd, except to read a float's sign");
  }
  if (c.in(0).constant() == nullptr) return c.in(0);
  return ops::mul(c.b, ops::cast(c.b, ops::binary(c.b, BinaryKind::less, c.in(0), 0.0), DType::i32), c.in(1));
}

Results cast(const Call& c) { return ops::cast(c.b, c.in(0), c.dtype("DstT", DataType::invalid)); }

}  // namespace

RuleTable elementwise_rules() {
  return {
      {"Abs", unary_rule<UnaryKind::abs>},
      {"Acos", unary_rule<UnaryKind::acos>},
      {"Acosh", function_rule<FunctionKind::acosh>},
      {"Add", binary_rule<BinaryKind::add>},
      {"AddN", add_n},
      {"AddV2", binary_rule<BinaryKind::add>},
      {"Asin", unary_rule<UnaryKind::asin>},
      {"Asinh", function_rule<FunctionKind::asinh>},
      {"Atan", unary_rule<UnaryKind::atan>},
      {"Atan2", binary_rule<BinaryKind::atan2>},
      {"Atanh", function_rule<FunctionKind::atanh>},
      {"BiasAdd", bias_add},
      {"BiasAddV1", bias_add},
      {"Bitcast", bitcast},
      {"BitwiseAnd", bitwise_and},
      {"Cast", cast},
      {"Ceil", unary_rule<UnaryKind::ceil>},
      {"ClipByValue", clip_by_value},
      {"Cos", unary_rule<UnaryKind::cos>},
      {"Cosh", function_rule<FunctionKind::cosh>},
      {"Div", binary_rule<BinaryKind::div>},
      {"DivNoNan", unless_zero<BinaryKind::div>},
      {"Elu", unary_rule<UnaryKind::elu>},
      {"Equal", binary_rule<BinaryKind::equal>},
      {"Erf", unary_rule<UnaryKind::erf>},
      {"Erfc", function_rule<FunctionKind::erfc>},
      {"Exp", unary_rule<UnaryKind::exp>},
      {"Expm1", function_rule<FunctionKind::expm1>},
      {"Floor", unary_rule<UnaryKind::floor>},
      {"FloorDiv", floor_div},
      {"FloorMod", binary_rule<BinaryKind::floor_mod>},
      {"Greater", binary_rule<BinaryKind::greater>},
      {"GreaterEqual", binary_rule<BinaryKind::greater_equal>},
      {"Inv", reciprocal},
      {"IsFinite", compare_with_greatest_float<BinaryKind::less_equal>},
      {"IsInf", compare_with_greatest_float<BinaryKind::greater>},
      {"IsNan", is_nan},
      {"LeakyRelu", leaky_relu},
      {"Less", binary_rule<BinaryKind::less>},
      {"LessEqual", binary_rule<BinaryKind::less_equal>},
      {"Log", unary_rule<UnaryKind::log>},
      {"Log1p", function_rule<FunctionKind::log1p>},
      {"LogicalAnd", binary_rule<BinaryKind::logical_and>},
      {"LogicalNot", unary_rule<UnaryKind::logical_not>},
      {"LogicalOr", binary_rule<BinaryKind::logical_or>},
      {"Maximum", binary_rule<BinaryKind::max>},
      {"Minimum", binary_rule<BinaryKind::min>},
      {"Mod", truncate_mod},
      {"Mul", binary_rule<BinaryKind::mul>},
      {"MulNoNan", unless_zero<BinaryKind::mul>},
      {"Neg", unary_rule<UnaryKind::neg>},
      {"NotEqual", binary_rule<BinaryKind::not_equal>},
      {"Pow", binary_rule<BinaryKind::pow>},
      {"RealDiv", binary_rule<BinaryKind::div>},
      {"Reciprocal", reciprocal},
      {"Relu", relu},
      {"Relu6", relu6},
      {"Rint", unary_rule<UnaryKind::round>},
      {"Round", unary_rule<UnaryKind::round>},
      {"Rsqrt", unary_rule<UnaryKind::rsqrt>},
      {"Select", select},
      {"SelectV2", select},
      {"Selu", function_rule<FunctionKind::selu>},
      {"Sigmoid", unary_rule<UnaryKind::sigmoid>},
      {"Sign", unary_rule<UnaryKind::sign>},
      {"Sin", unary_rule<UnaryKind::sin>},
      {"Sinh", function_rule<FunctionKind::sinh>},
      {"Softplus", unary_rule<UnaryKind::softplus>},
      {"Softsign", function_rule<FunctionKind::softsign>},
      {"Sqrt", unary_rule<UnaryKind::sqrt>},
      {"Square", square},
      {"SquaredDifference", binary_rule<BinaryKind::squared_difference>},
      {"Sub", binary_rule<BinaryKind::sub>},
      {"Tan", unary_rule<UnaryKind::tan>},
      {"Tanh", unary_rule<UnaryKind::tanh>},
      {"TruncateDiv", truncate_div},
      {"TruncateMod", truncate_mod},
  };
}

}  // namespace firn::tensorflow
