// Float layer, group, instance and RMS normalizations that are spelt out -> normalize(x) * gain + shift:
//
//     (x - mean(x)) * r          x * r - mean(x) * r + shift          x * r, where the variance is mean(x * x)
//
// Here r is gain / sqrt(variance + epsilon), however its factors are grouped.
#include <algorithm>
#include <cmath>

#include "ops/composite/normalize.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

// How far below a node its factors or terms are looked for.
constexpr int kDeepestOperand = 4;

/// The statistics of `x` that a Normalize takes.
struct Moments {
  Value x;
  ops::Normalize op;

  [[nodiscard]] bool has_mean(Value value) const { return is_mean(value) && value.producer()->inputs[0] == x; }
  [[nodiscard]] bool has_deviation(Value value) const {
    const Node* difference = binary_producer(value, BinaryKind::sub);
    return difference != nullptr && difference->inputs[0] == x && has_mean(difference->inputs[1]);
  }
  /// Of anything, along these axes.
  [[nodiscard]] bool is_mean(Value value) const {
    const auto* reduce = value.made_by<ops::Reduce>();
    return reduce != nullptr && reduce->kind == ops::Reduce::Kind::mean && reduce->axes == op.axes;
  }
};

Value squared_operand(Value value) {
  const Node* product = binary_producer(value, BinaryKind::mul);
  return product != nullptr && product->inputs[0] == product->inputs[1] ? product->inputs[0] : Value();
}

std::optional<Moments> moments_of_mean_square(Value value) {
  const auto* reduce = value.made_by<ops::Reduce>();
  if (reduce == nullptr || reduce->kind != ops::Reduce::Kind::mean) return std::nullopt;
  const Value squares = value.producer()->inputs[0];
  if (const Node* difference = binary_producer(squares, BinaryKind::squared_difference)) {
    const Moments moments{difference->inputs[0], {reduce->axes}};
    return moments.has_mean(difference->inputs[1]) ? std::optional(moments) : std::nullopt;
  }
  const Value root = squared_operand(squares);
  if (!root) return std::nullopt;
  if (const Node* difference = binary_producer(root, BinaryKind::sub)) {
    Moments moments{difference->inputs[0], {reduce->axes}};
    if (moments.has_deviation(root)) return moments;
  }
  return Moments{root, {reduce->axes, 0, false}};
}

/// Also mean(y * y) - mean(y)^2, where y is x or its deviation, and with a lower bound of 0.
std::optional<Moments> moments_of_variance(Value value) {
  if (const auto* clamp = value.made_by<ops::Clamp>(); clamp != nullptr && clamp->low == 0 && clamp->high == INFINITY) {
    value = value.producer()->inputs[0];
  }
  const Node* difference = binary_producer(value, BinaryKind::sub);
  if (difference == nullptr) return moments_of_mean_square(value);
  std::optional<Moments> moments = moments_of_mean_square(difference->inputs[0]);
  const Value mean = squared_operand(difference->inputs[1]);
  if (!moments || !mean || !moments->is_mean(mean)) return std::nullopt;
  const Value averaged = mean.producer()->inputs[0];
  if (moments->op.centred ? !moments->has_deviation(averaged) : averaged != moments->x) return std::nullopt;
  moments->op.centred = true;
  return moments;
}

/// For `value` = variance + epsilon.
std::optional<Moments> moments_of_radicand(Value value) {
  const Node* sum = value ? binary_producer(value, BinaryKind::add) : nullptr;
  for (size_t side = 0; sum != nullptr && side < 2; ++side) {
    const std::optional<double> epsilon = scalar_value(sum->inputs[side]);
    std::optional<Moments> moments = epsilon >= 0 ? moments_of_variance(sum->inputs[1 - side]) : std::nullopt;
    if (!moments) continue;
    moments->op.epsilon = static_cast<float>(*epsilon);
    return moments;
  }
  return std::nullopt;
}

/// What a product divides by the root of, if that is a variance.
Value radicand_in(Value value, int depth = 0) {
  if (const Value radicand = unary_operand(value, UnaryKind::rsqrt); moments_of_radicand(radicand)) return radicand;
  if (const Node* quotient = binary_producer(value, BinaryKind::div)) {
    const Value radicand = unary_operand(quotient->inputs[1], UnaryKind::sqrt);
    return moments_of_radicand(radicand) ? radicand : Value();
  }
  const bool has_factors = binary_producer(value, BinaryKind::mul) != nullptr || unary_operand(value, UnaryKind::neg);
  if (!has_factors || depth == kDeepestOperand) return {};
  for (const Value factor : value.producer()->inputs) {
    if (const Value radicand = radicand_in(factor, depth + 1)) return radicand;
  }
  return {};
}

/// sign * the constants * variable / sqrt(radicand).
struct Normalized {
  Value radicand;
  Moments moments;
  double sign = 1;
  Values constants;
  Values variables;
  int roots = 0;

  static std::optional<Normalized> of(Value value, double sign) {
    const Value radicand = radicand_in(value);
    const std::optional<Moments> moments = moments_of_radicand(radicand);
    if (!moments) return std::nullopt;
    Normalized product{radicand, *moments, sign};
    product.multiply(value, 0);
    return product.roots == 1 && product.variables.size() == 1 ? std::optional(product) : std::nullopt;
  }

  void multiply(Value value, int depth) {
    const bool opens = value != moments.x && depth <= kDeepestOperand;
    const Node* quotient = opens ? binary_producer(value, BinaryKind::div) : nullptr;
    if (value.constant() != nullptr) {
      constants.push_back(value);
    } else if (unary_operand(value, UnaryKind::rsqrt) == radicand) {
      ++roots;
    } else if (quotient != nullptr && unary_operand(quotient->inputs[1], UnaryKind::sqrt) == radicand) {
      ++roots;
      multiply(quotient->inputs[0], depth + 1);
    } else if (opens && (binary_producer(value, BinaryKind::mul) != nullptr || unary_operand(value, UnaryKind::neg))) {
      if (value.producer()->inputs.size() == 1) sign = -sign;
      for (const Value factor : value.producer()->inputs) multiply(factor, depth + 1);
    } else {
      variables.push_back(value);
    }
  }

  [[nodiscard]] Value gain(Builder& b, double factor = 1) const {
    Value all = ops::filled(b, {}, sign * factor);
    for (const Value constant : constants) all = ops::mul(b, all, constant);
    return all;
  }

  [[nodiscard]] Value build(Builder& b) const {
    const Value result = b.add(moments.op, {moments.x});
    const Value factor = gain(b);
    return scalar_value(factor) == 1 ? result : ops::mul(b, result, factor);
  }
};

Value normalization_from_product(Builder& b, Value value) {
  const std::optional<Normalized> product = Normalized::of(value, 1);
  if (!product) return {};
  const Moments& moments = product->moments;
  const Value variable = product->variables[0];
  return (moments.op.centred ? moments.has_deviation(variable) : variable == moments.x) ? product->build(b) : Value();
}

using SignedTerms = std::vector<std::pair<Value, double>>;

void collect_terms(Value value, double sign, int depth, SignedTerms& terms) {
  const Node* difference = binary_producer(value, BinaryKind::sub);
  if (depth == kDeepestOperand || (difference == nullptr && binary_producer(value, BinaryKind::add) == nullptr)) {
    terms.emplace_back(value, sign);
    return;
  }
  collect_terms(value.producer()->inputs[0], sign, depth + 1, terms);
  collect_terms(value.producer()->inputs[1], difference != nullptr ? -sign : sign, depth + 1, terms);
}

Value normalization_from_sum(Builder& b, Value value) {
  SignedTerms terms;
  collect_terms(value, 1, 0, terms);
  const auto shifts = std::ranges::stable_partition(terms, [](auto term) { return term.first.constant() == nullptr; });
  if (terms.size() != shifts.size() + 2) return {};
  std::optional<Normalized> data = Normalized::of(terms[0].first, terms[0].second);
  std::optional<Normalized> mean = Normalized::of(terms[1].first, terms[1].second);
  if (!data || !mean || data->radicand != mean->radicand || !data->moments.op.centred) return {};
  if (data->variables[0] != data->moments.x) std::swap(data, mean);
  if (data->variables[0] != data->moments.x || !data->moments.has_mean(mean->variables[0]) ||
      data->gain(b) != mean->gain(b, -1)) {
    return {};
  }
  Value result = data->build(b);
  for (const auto& [shift, sign] : shifts) result = ops::add(b, result, ops::mul(b, shift, sign));
  return result;
}

}  // namespace

Graph recognize_normalizations(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!is_any<ops::Binary>(node.op) || !node.output().type().is_float()) return std::nullopt;
    Builder& b = rewriter.builder();
    const Value spelt = b.add_like(node, rewriter[node.inputs]).front();
    Value whole = normalization_from_product(b, spelt);
    if (!whole) whole = normalization_from_sum(b, spelt);
    // A scalar of higher rank adds axes to the result.
    return replace_with(whole && whole.shape() == spelt.shape() ? whole : spelt);
  });
}

}  // namespace firn::passes
