// Float functions that are spelt out -> their operator, which is faster and has an integer form:
//
//     max(x, a * x), x > 0 ? x : a * x -> leaky_relu(x)          relu(x) + a * relu(-x) -> prelu(x, -a)
//     1 / (1 + exp(-x)) -> sigmoid(x)                            log(1 + exp(x)) -> softplus(x)
//     exp(x - max(x)) / sum(exp(x - max(x))) -> softmax(x)
#include <cmath>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// A tensor and a constant that an operator combines.
struct WithConstant {
  Value x;
  Value constant;
};

/// For `value` = x op constant, in either order.
std::optional<WithConstant> commuting_operands(Value value, BinaryKind kind) {
  const Node* node = binary_producer(value, kind);
  if (node == nullptr) return std::nullopt;
  if (node->inputs[1].constant() != nullptr) return WithConstant{node->inputs[0], node->inputs[1]};
  if (node->inputs[0].constant() != nullptr) return WithConstant{node->inputs[1], node->inputs[0]};
  return std::nullopt;
}

/// For `value` = a * x, the scalar a.
std::optional<double> slope_on(Value x, Value value) {
  const std::optional<WithConstant> product = commuting_operands(value, BinaryKind::mul);
  return product && product->x == x ? scalar_value(product->constant) : std::nullopt;
}

Value negated_operand(Value value) {
  const std::optional<WithConstant> product = commuting_operands(value, BinaryKind::mul);
  return product && scalar_value(product->constant) == -1 ? product->x : unary_operand(value, UnaryKind::neg);
}

Value relu_operand(Value value) {
  const auto* clamp = value.made_by<ops::Clamp>();
  return clamp != nullptr && clamp->low == 0 && clamp->high == INFINITY ? value.producer()->inputs[0] : Value();
}

/// For `value` = 1 + exp(y), that y.
Value exponent_beside_one(Value value) {
  const std::optional<WithConstant> sum = commuting_operands(value, BinaryKind::add);
  return sum && scalar_value(sum->constant) == 1 ? unary_operand(sum->x, UnaryKind::exp) : Value();
}

Value add_leaky_relu(Builder& b, Value x, double slope) {
  return b.add(ops::Unary{UnaryKind::leaky_relu, static_cast<float>(slope)}, {x});
}

Value leaky_relu_from_max(Builder& b, Value x, Value scaled) {
  const std::optional<double> slope = slope_on(x, scaled);
  return slope && *slope >= 0 && *slope <= 1 ? add_leaky_relu(b, x, *slope) : Value();
}

Value leaky_relu_from_select(Builder& b, const Values& inputs) {
  for (const BinaryKind kind :
       {BinaryKind::greater, BinaryKind::greater_equal, BinaryKind::less, BinaryKind::less_equal}) {
    const Node* test = binary_producer(inputs[0], kind);
    if (test == nullptr || scalar_value(test->inputs[1]) != 0) continue;
    const size_t positive = kind == BinaryKind::greater || kind == BinaryKind::greater_equal ? 1 : 2;
    const Value x = test->inputs[0];
    const std::optional<double> slope = slope_on(x, inputs[3 - positive]);
    if (slope && inputs[positive] == x) return add_leaky_relu(b, x, *slope);
  }
  return {};
}

/// PyTorch's softplus is x itself above a threshold, where the two differ by less than a float's last bit.
Value softplus_from_select(const Values& inputs) {
  constexpr double kLinearFrom = 15;
  const Node* test = binary_producer(inputs[0], BinaryKind::greater);
  if (test == nullptr || scalar_value(test->inputs[1]).value_or(0) < kLinearFrom) return {};
  const Value x = test->inputs[0];
  return inputs[1] == x && unary_operand(inputs[2], UnaryKind::softplus) == x ? inputs[2] : Value();
}

/// For positive + sign * negative.
Value prelu_from_halves(Builder& b, Value positive, Value negative, double sign) {
  const Value x = relu_operand(positive);
  const std::optional<WithConstant> product = commuting_operands(negative, BinaryKind::mul);
  if (!x || !product) return {};
  const Value mirrored = relu_operand(product->x);
  if (!mirrored || negated_operand(mirrored) != x || negative.shape() != x.shape()) return {};
  const Value slopes = ops::mul(b, product->constant, -sign);
  if (const std::optional<double> slope = uniform_value(slopes)) return add_leaky_relu(b, x, *slope);
  return ops::binary(b, BinaryKind::prelu, x, slopes);
}

Value sigmoid_from_quotient(Builder& b, Value numerator, Value denominator) {
  const Value exponent = scalar_value(numerator) == 1 ? exponent_beside_one(denominator) : Value();
  const Value x = exponent ? negated_operand(exponent) : Value();
  return x ? ops::unary(b, UnaryKind::sigmoid, x) : Value();
}

/// If `value` reduces `x` along one axis in this way, that axis.
std::optional<int64_t> reduced_axis(Value value, ops::Reduce::Kind kind, Value x) {
  const auto* reduce = value.made_by<ops::Reduce>();
  if (reduce == nullptr || reduce->kind != kind || reduce->axes.size() != 1) return std::nullopt;
  return value.producer()->inputs[0] == x ? std::optional(reduce->axes[0]) : std::nullopt;
}

Value softmax_from_quotient(Builder& b, Value numerator, Value denominator) {
  Value x = unary_operand(numerator, UnaryKind::exp);
  const std::optional<int64_t> axis = reduced_axis(denominator, ops::Reduce::Kind::sum, numerator);
  if (!x || !axis) return {};
  const Node* shift = binary_producer(x, BinaryKind::sub);
  if (shift != nullptr && reduced_axis(shift->inputs[1], ops::Reduce::Kind::max, shift->inputs[0]) == axis) {
    x = shift->inputs[0];
  }
  return ops::softmax(b, x, *axis);
}

Value either(Value first, Value second) { return first ? first : second; }

Value function_from_binary(Builder& b, BinaryKind kind, Value left, Value right) {
  switch (kind) {
    case BinaryKind::max:
      return either(leaky_relu_from_max(b, left, right), leaky_relu_from_max(b, right, left));
    case BinaryKind::add:
      return either(prelu_from_halves(b, left, right, 1), prelu_from_halves(b, right, left, 1));
    case BinaryKind::sub:
      return prelu_from_halves(b, left, right, -1);
    case BinaryKind::div:
      return either(sigmoid_from_quotient(b, left, right), softmax_from_quotient(b, left, right));
    default:
      return {};
  }
}

Value spelt_out_function(Builder& b, const Node& node, const Values& inputs) {
  if (is_any<ops::Select>(node.op)) return either(leaky_relu_from_select(b, inputs), softplus_from_select(inputs));
  if (const auto* binary = node.op.as<ops::Binary>();
      binary != nullptr && binary->activation == ops::Activation::none) {
    return function_from_binary(b, binary->kind, inputs[0], inputs[1]);
  }
  const Value x = unary_operand(node.output(), UnaryKind::log) ? exponent_beside_one(inputs[0]) : Value();
  return x ? ops::unary(b, UnaryKind::softplus, x) : Value();
}

}  // namespace

Graph recognize_functions(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!node.output().type().is_float()) return std::nullopt;
    const Value function = spelt_out_function(rewriter.builder(), node, rewriter[node.inputs]);
    // A scalar of higher rank adds axes to the result.
    return replace_with(function && function.shape() == node.output().shape() ? function : Value());
  });
}

}  // namespace firn::passes
