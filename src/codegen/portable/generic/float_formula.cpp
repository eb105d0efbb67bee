// The formulas on float elements, and between those and quantized ones.
#include <limits>

#include "codegen/portable/generic/formula.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/unary.h"

namespace firn::codegen {
namespace {

Formula in_floats(std::string text, int64_t cycles = 1, int64_t library_bytes = 0, int64_t library_stack = 80) {
  return {std::move(text), Helpers::floats, cycles, library_bytes, library_bytes > 0 ? library_stack : 0};
}

// In the texts of the next three functions, {0} and {1} stand for the operands.

Formula library_unary(const ops::Unary& op) {
  constexpr int64_t kTrigonometryStack = 560;  // for the reduction of large angles
  using enum ops::Unary::Kind;
  switch (op.kind) {
    case abs:
      return in_floats("fabsf({0})");
    case neg:
      return in_floats("-{0}");
    case sign:
      return in_floats("{0} > 0.0f ? 1.0f : {0} < 0.0f ? -1.0f : {0}", 8);
    case floor:
      return in_floats("floorf({0})", 25, 150);
    case ceil:
      return in_floats("ceilf({0})", 25, 150);
    case round:
      return in_floats("rintf({0})", 30, 150);
    case sqrt:
      return in_floats("sqrtf({0})", 20, 150);
    case rsqrt:
      return in_floats("1.0f / sqrtf({0})", 35, 150);
    case exp:
      return in_floats("expf({0})", 100, 800);
    case log:
      return in_floats("logf({0})", 100, 700);
    case sin:
      return in_floats("sinf({0})", 120, 3800, kTrigonometryStack);
    case cos:
      return in_floats("cosf({0})", 120, 3800, kTrigonometryStack);
    case tan:
      return in_floats("tanf({0})", 160, 4000, kTrigonometryStack);
    case asin:
      return in_floats("asinf({0})", 120, 800);
    case acos:
      return in_floats("acosf({0})", 120, 900);
    case atan:
      return in_floats("atanf({0})", 100, 500);
    case erf:
      return in_floats("erff({0})", 150, 1700, 128);
    case tanh:
      return in_floats("tanhf({0})", 150, 1000, 112);
    case sigmoid:
      return in_floats("firn_sigmoid({0})", 130, 900);
    case softplus:
      return in_floats("firn_at_least({0}, 0.0f) + log1pf(expf(-fabsf({0})))", 220, 1500);
    case elu:
      return in_floats("{0} < 0.0f ? expm1f({0}) : {0}", 60, 800);
    case leaky_relu:
      return in_floats("{0} > 0.0f ? {0} : {0} * " + Text(op.alpha).text, 6);
    case hard_swish:
      return in_floats("{0} * " + limited_float_text("{0} + 3.0f", {0.0F, 6.0F}) + " / 6.0f", 25);
    case gelu:
      return in_floats("0.5f * {0} * erfcf({0} * -0.70710678f)", 160, 1800, 128);
    case gelu_tanh:
      return in_floats("0.5f * {0} * (1.0f + tanhf(0.7978845608f * ({0} + 0.044715f * {0} * {0} * {0})))", 160, 1000,
                       112);
    case logical_not:
      break;
  }
  throw internal_error("{} has no float form", to_string(op.kind));
}

std::optional<Formula> fast_unary(ops::Unary::Kind kind) {
  const auto fast = [](std::string text, int64_t cycles) {
    return Formula{std::move(text), Helpers::fast_floats, cycles, 240, 64};
  };
  using enum ops::Unary::Kind;
  switch (kind) {
    case exp:
      return fast("firn_exp({0})", 50);
    case tanh:
      return fast("firn_tanh({0})", 70);
    case sigmoid:
      return fast("firn_logistic({0})", 66);
    case gelu_tanh:
      return fast("{0} * firn_logistic({0} * (1.5957691216f + 0.0713548163f * {0} * {0}))", 74);
    case hard_swish:
      return in_floats("{0} * " + limited_float_text("{0} * 0.16666667f + 0.5f", {0.0F, 1.0F}), 12);
    default:
      return std::nullopt;
  }
}

Formula float_binary(const Op& op) {
  using enum ops::Binary::Kind;
  switch (op.as<ops::Binary>()->kind) {
    case add:
      return in_floats("{0} + {1}");
    case sub:
      return in_floats("{0} - {1}");
    case mul:
      return in_floats("{0} * {1}");
    case div:
      return in_floats("{0} / {1}", 14);
    case floor_div:
      return in_floats("floor((double){0} / (double){1})", 700, 2200);
    case floor_mod:
      return in_floats("firn_float_floor_mod({0}, {1})", 120, 450);
    case pow:
      return in_floats("powf({0}, {1})", 300, 2000, 128);
    case atan2:
      return in_floats("atan2f({0}, {1})", 150, 850, 112);
    case max:
      return in_floats("{0} > {1} ? {0} : {1}", 4);
    case min:
      return in_floats("{0} < {1} ? {0} : {1}", 4);
    case squared_difference:
      return in_floats("({0} - {1}) * ({0} - {1})", 2);
    case prelu:
      return in_floats("{0} >= 0.0f ? {0} : {0} * {1}", 6);
    default:
      return in_floats(fmt::format("{{0}} {} {{1}}", predicate_operator(op)), 4);
  }
}

}  // namespace

std::optional<Formula> float_formula(const Node& node, std::span<const Term> operands, const Context& context) {
  const std::string& x = operands[0].text;
  const Type& result = node.output().type();
  const auto on_operands = [&](Formula formula) {
    formula.text = fmt::format(fmt::runtime(formula.text), x, operands.back().text);
    return formula;
  };
  if (const auto* op = node.op.as<ops::Unary>()) {
    const std::optional<Formula> fast = context.rounds_floats ? std::nullopt : fast_unary(op->kind);
    return on_operands(fast ? *fast : library_unary(*op));
  }
  if (const auto* op = node.op.as<ops::Binary>()) {
    Formula formula = on_operands(float_binary(node.op));
    if (op->activation == ops::Activation::none) return formula;
    formula.text = limited_float_text(formula.text, real_bounds(op->activation));
    formula.cycles += 4;
    return formula;
  }
  if (const auto* op = node.op.as<ops::Clamp>()) return in_floats(limited_float_text(x, {op->low, op->high}), 6);
  if (node.op.as<ops::Convert>() != nullptr) {
    return quantize_formula(x, result.dtype, Text(result.quant.scale()).text,
                            std::to_string(result.quant.zero_point()));
  }
  if (node.op.as<ops::Cast>() == nullptr) return std::nullopt;
  if (result.is_float() || result.dtype == DType::boolean) return in_floats(result.is_float() ? x : x + " != 0");
  const auto [least, most] = range_of(result.dtype);
  return in_floats(fmt::format("firn_clamp(firn_truncate({}), {}, {})", x, least, most), 14);
}

std::string limited_float_text(const std::string& value, std::pair<float, float> bounds) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto [low, high] = bounds;
  const std::string raised =
      low > -kInfinity ? fmt::format("firn_at_least({}, {})", value, Text(low).text) : "(" + value + ")";
  return high < kInfinity ? fmt::format("firn_at_most({}, {})", raised, Text(high).text) : raised;
}

Formula quantize_formula(std::string_view name, DType to, const std::string& scale, const std::string& zero_point) {
  if (to == DType::i32) {
    return in_floats(fmt::format("firn_round_double((double){} / (double){}, {})", name, scale, zero_point), 800, 2400);
  }
  const auto [least, most] = range_of(to);
  return in_floats(
      fmt::format("firn_round_within({0} / {1}, {3} - {2}, {4} - {2}) + {2}", name, scale, zero_point, least, most),
      30);
}

Formula dequantize_formula(std::string_view name, DType from, const std::string& scale, const std::string& zero_point) {
  if (from == DType::i32) {
    return in_floats(fmt::format("(double){} * ((double){} - {})", scale, name, zero_point), 200, 1600);
  }
  // TFLM's product in double is exact, so one rounded float product equals it.
  return in_floats(fmt::format("{} * (float)({} - {})", scale, name, zero_point), 4);
}

}  // namespace firn::codegen
