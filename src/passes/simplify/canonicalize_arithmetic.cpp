// One spelling, and the cheapest, for float arithmetic that exporters write in several ways:
//
//     x + [c, c, ...] -> x + c           max(x, c), min(x, c), clamp(clamp(x)) -> clamp(x)
//     pow(x, 2) -> x * x, and so on      1 / sqrt(x) -> rsqrt(x)          prelu(x, c) -> leaky_relu(x)
#include <algorithm>
#include <cmath>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

Value merged_clamp(Builder& b, Value x, ops::Clamp clamp) {
  if (const auto* inner = x.made_by<ops::Clamp>(); inner != nullptr && inner->low <= inner->high) {
    const auto limited = [&](float bound) { return std::min(std::max(bound, clamp.low), clamp.high); };
    return b.add(ops::Clamp{limited(inner->low), limited(inner->high)}, {x.producer()->inputs[0]});
  }
  return b.add(clamp, {x});
}

Value simple_power(Builder& b, Value x, double exponent) {
  if (exponent == 2) return ops::mul(b, x, x);
  if (exponent == 3) return ops::mul(b, ops::mul(b, x, x), x);
  if (exponent == 0.5) return ops::unary(b, UnaryKind::sqrt, x);
  if (exponent == -0.5) return ops::unary(b, UnaryKind::rsqrt, x);
  if (exponent == -1) return ops::div(b, 1.0, x);
  return {};
}

/// The binary operator `kind` of `x` and the scalar `c` as something simpler; else empty.
Value with_scalar_operand(Builder& b, BinaryKind kind, Value x, float c) {
  if (!std::isfinite(c)) return {};
  if (kind == BinaryKind::max) return merged_clamp(b, x, {c, INFINITY});
  if (kind == BinaryKind::min) return merged_clamp(b, x, {-INFINITY, c});
  if (kind == BinaryKind::pow) return simple_power(b, x, c);
  if (kind == BinaryKind::prelu) return c == 0 ? ops::relu(b, x) : b.add(ops::Unary{UnaryKind::leaky_relu, c}, {x});
  return {};
}

Value canonical_binary(Builder& b, const ops::Binary& binary, Values inputs, const Shape& shape) {
  for (size_t side = 0; side < 2; ++side) {
    const std::optional<double> c = uniform_value(inputs[side]);
    // A constant on a grid keeps its form, for the quantizer.
    if (c && inputs[1 - side].shape() == shape && inputs[side].quant().empty()) inputs[side] = ops::filled(b, {}, *c);
  }
  const bool commutes = binary.kind == BinaryKind::max || binary.kind == BinaryKind::min;
  if (commutes && inputs[0].constant() != nullptr) std::swap(inputs[0], inputs[1]);
  if (const std::optional<double> c = scalar_value(inputs[1]); c && inputs[0].shape() == shape) {
    if (const Value simpler = with_scalar_operand(b, binary.kind, inputs[0], static_cast<float>(*c))) return simpler;
  }
  if (binary.kind == BinaryKind::div && binary.activation == ops::Activation::none && scalar_value(inputs[0]) == 1) {
    const Value radicand = unary_operand(inputs[1], UnaryKind::sqrt);
    if (radicand && radicand.shape() == shape) return ops::unary(b, UnaryKind::rsqrt, radicand);
  }
  return b.add(binary, inputs);
}

}  // namespace

Graph canonicalize_arithmetic(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!node.output().type().is_float()) return std::nullopt;
    Builder& b = rewriter.builder();
    if (const auto* binary = node.op.as<ops::Binary>()) {
      return replace_with(canonical_binary(b, *binary, rewriter[node.inputs], node.output().shape()));
    }
    if (const auto* clamp = node.op.as<ops::Clamp>())
      return replace_with(merged_clamp(b, rewriter[node.inputs[0]], *clamp));
    return std::nullopt;
  });
}

}  // namespace firn::passes
