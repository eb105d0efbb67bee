// x * relu6(x + 3) / 6 -> hard_swish(x)
// x * (1 + erf(x / sqrt(2))) / 2 -> gelu(x)
// x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2 -> gelu_tanh(x)
//
// Exporters order and group the factors in many ways. So the expression is first multiplied out to the form
// p(x) + q(x) * gate(r(x)), with polynomials p, q and r, and only the coefficients are compared.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/composite/functions.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

constexpr int kDeepestSpelling = 10;  // operators between x and the result
constexpr int kMostSpellingNodes = 48;

using Cubic = std::array<double, 4>;  // from the constant term up

Cubic cubic_sum(Cubic a, const Cubic& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

Cubic cubic_scaled(Cubic a, double factor) {
  for (double& coefficient : a) coefficient *= factor;
  return a;
}

std::optional<Cubic> cubic_product(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

/// As near as constants written with five digits are.
bool cubics_agree(const Cubic& a, const Cubic& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 3e-5 * std::abs(y); });
}

enum class Gate : uint8_t { none, unit_clamp, erf, tanh };

/// plain(x) + factor(x) * gate(argument(x)).
struct GatedForm {
  Cubic plain{};
  Cubic factor{};
  Gate gate = Gate::none;
  Cubic argument{};

  [[nodiscard]] GatedForm scaled(double by) const {
    return {cubic_scaled(plain, by), cubic_scaled(factor, by), gate, argument};
  }
};

using MaybeForm = std::optional<GatedForm>;

MaybeForm form_sum(GatedForm a, GatedForm b) {
  if (b.gate != Gate::none) std::swap(a, b);
  if (b.gate != Gate::none) return std::nullopt;
  a.plain = cubic_sum(a.plain, b.plain);
  return a;
}

MaybeForm form_product(GatedForm a, GatedForm b) {
  if (b.gate != Gate::none) std::swap(a, b);
  const std::optional<Cubic> plain = cubic_product(a.plain, b.plain);
  const std::optional<Cubic> factor = cubic_product(a.factor, b.plain);
  if (b.gate != Gate::none || !plain || !factor) return std::nullopt;
  return GatedForm{*plain, *factor, a.gate, a.argument};
}

/// clamp(y, low, high) = low + (high - low) * clamp((y - low) / (high - low), 0, 1).
MaybeForm form_clamped(const MaybeForm& y, double low, double high) {
  const double span = high - low;
  if (!y || y->gate != Gate::none || !std::isfinite(span) || span <= 0) return std::nullopt;
  return GatedForm{{low}, {span}, Gate::unit_clamp, cubic_scaled(cubic_sum(y->plain, {-low}), 1 / span)};
}

/// Both gates are odd functions, so the argument can be made to rise.
MaybeForm form_through(Gate gate, const MaybeForm& y) {
  if (!y || y->gate != Gate::none) return std::nullopt;
  const double sign = y->plain[1] < 0 ? -1 : 1;
  return GatedForm{{}, {sign}, gate, cubic_scaled(y->plain, sign)};
}

/// Multiplies out expressions in one tensor, within a fixed amount of work.
class FormFinder {
 public:
  explicit FormFinder(Value x) : x_(x) {}

  MaybeForm form_of(Value value) {
    if (value == x_) return GatedForm{{0, 1}};
    if (const std::optional<double> c = scalar_value(value)) return GatedForm{{*c}};
    if (value.producer() == nullptr || ++visited_ > kMostSpellingNodes) return std::nullopt;
    const Node& node = *value.producer();
    if (const auto* clamp = node.op.as<ops::Clamp>())
      return form_clamped(form_of(node.inputs[0]), clamp->low, clamp->high);
    if (const Value y = unary_operand(value, UnaryKind::erf)) return form_through(Gate::erf, form_of(y));
    if (const auto* function = node.op.as<ops::Function>(); function && function->kind == ops::Function::Kind::erfc) {
      MaybeForm form = form_through(Gate::erf, form_of(node.inputs[0]));
      if (form) (form = form->scaled(-1))->plain[0] += 1;
      return form;
    }
    if (const Value y = unary_operand(value, UnaryKind::tanh)) return form_through(Gate::tanh, form_of(y));
    if (const Value y = unary_operand(value, UnaryKind::neg)) {
      const MaybeForm form = form_of(y);
      return form ? MaybeForm(form->scaled(-1)) : std::nullopt;
    }
    const auto* binary = node.op.as<ops::Binary>();
    if (binary == nullptr) return std::nullopt;
    const MaybeForm form = form_of_binary(binary->kind, node.inputs[0], node.inputs[1]);
    const auto [low, high] = ops::real_bounds(binary->activation);
    return binary->activation == ops::Activation::none ? form : form_clamped(form, low, high);
  }

 private:
  MaybeForm form_of_binary(BinaryKind kind, Value left, Value right) {
    const MaybeForm a = form_of(left);
    const MaybeForm b = a ? form_of(right) : std::nullopt;
    if (!a || !b) return std::nullopt;
    if (kind == BinaryKind::add) return form_sum(*a, *b);
    if (kind == BinaryKind::sub) return form_sum(*a, b->scaled(-1));
    if (kind == BinaryKind::mul) return form_product(*a, *b);
    if (kind == BinaryKind::div && scalar_value(right).value_or(0) != 0) return a->scaled(1 / b->plain[0]);
    return std::nullopt;
  }

  Value x_;
  int visited_ = 0;
};

std::optional<UnaryKind> activation_with_form(const GatedForm& form) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  const std::pair<UnaryKind, GatedForm> known[] = {
      {UnaryKind::hard_swish, {{}, {0, 1}, Gate::unit_clamp, {0.5, 1.0 / 6}}},
      {UnaryKind::gelu, {{0, 0.5}, {0, 0.5}, Gate::erf, {0, 1 / std::numbers::sqrt2}}},
      {UnaryKind::gelu_tanh, {{0, 0.5}, {0, 0.5}, Gate::tanh, {0, slope, 0, slope * 0.044715}}},
  };
  for (const auto& [kind, wanted] : known) {
    if (form.gate == wanted.gate && cubics_agree(form.plain, wanted.plain) &&
        cubics_agree(form.factor, wanted.factor) && cubics_agree(form.argument, wanted.argument)) {
      return kind;
    }
  }
  return std::nullopt;
}

Replacement as_gated_activation(Rewriter& rewriter, const Node& node) {
  if (!is_any<ops::Binary>(node.op) || !node.output().type().is_float()) return std::nullopt;
  // Every path back from the result that avoids constants leads to x.
  Value x = node.output();
  for (int depth = 0; depth < kDeepestSpelling; ++depth) {
    const Node* step = x.producer();
    if (step == nullptr || !is_any<ops::Binary, ops::Unary, ops::Clamp>(step->op)) break;
    x = step->inputs.front().constant() == nullptr ? step->inputs.front() : step->inputs.back();
    if (x.shape() != node.output().shape()) break;
    if (rewriter.source().readers(x).size() < 2) continue;
    const MaybeForm form = FormFinder(x).form_of(node.output());
    if (const std::optional<UnaryKind> kind = form ? activation_with_form(*form) : std::nullopt) {
      return replace_with(ops::unary(rewriter.builder(), *kind, rewriter[x]));
    }
  }
  return std::nullopt;
}

}  // namespace

Graph recognize_gated_activations(const Graph& graph) { return rewrite(graph, as_gated_activation); }

}  // namespace firn::passes
