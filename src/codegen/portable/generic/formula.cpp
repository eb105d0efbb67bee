#include "codegen/portable/generic/formula.h"

#include <algorithm>
#include <cmath>

#include "ops/convert.h"
#include "ops/quantized/scaling.h"
#include "ops/stored.h"

namespace firn::codegen {
namespace {

Formula float_formula(std::string text, int64_t cycles = 2, int64_t library_bytes = 0, int64_t library_stack = 80) {
  return {std::move(text), Helpers::floats, cycles, library_bytes, library_bytes > 0 ? library_stack : 0};
}

Formula float_unary(const ops::Unary& op) {
  constexpr int64_t kTrigonometryStack = 560;  // for the reduction of large angles
  using enum ops::Unary::Kind;
  switch (op.kind) {
    case abs:
      return float_formula("fabsf(x)");
    case neg:
      return float_formula("-x");
    case sign:
      return float_formula("x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x", 8);
    case floor:
      return float_formula("floorf(x)", 25, 150);
    case ceil:
      return float_formula("ceilf(x)", 25, 150);
    case round:
      return float_formula("rintf(x)", 30, 150);
    case sqrt:
      return float_formula("sqrtf(x)", 20, 150);
    case rsqrt:
      return float_formula("1.0f / sqrtf(x)", 35, 150);
    case exp:
      return float_formula("expf(x)", 100, 800);
    case log:
      return float_formula("logf(x)", 100, 700);
    case sin:
      return float_formula("sinf(x)", 120, 3800, kTrigonometryStack);
    case cos:
      return float_formula("cosf(x)", 120, 3800, kTrigonometryStack);
    case tan:
      return float_formula("tanf(x)", 160, 4000, kTrigonometryStack);
    case asin:
      return float_formula("asinf(x)", 120, 800);
    case acos:
      return float_formula("acosf(x)", 120, 900);
    case atan:
      return float_formula("atanf(x)", 100, 500);
    case erf:
      return float_formula("erff(x)", 150, 1700, 128);
    case tanh:
      return float_formula("tanhf(x)", 150, 1000, 112);
    case sigmoid:
      return float_formula("firn_sigmoid(x)", 130, 900);
    case softplus:
      return float_formula("firn_at_least(x, 0.0f) + log1pf(expf(-fabsf(x)))", 220, 1500);
    case elu:
      return float_formula("x < 0.0f ? expm1f(x) : x", 60, 800);
    case leaky_relu:
      return float_formula(fmt::format("x > 0.0f ? x : x * {}", Text(op.alpha).text), 6);
    case hard_swish:
      return float_formula("x * " + limited_float_text("x + 3.0f", {0.0F, 6.0F}) + " / 6.0f", 25);
    case gelu:
      return float_formula("0.5f * x * erfcf(x * -0.70710678f)", 160, 1800, 128);
    case gelu_tanh:
      return float_formula("0.5f * x * (1.0f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)))", 160, 1000, 112);
    case logical_not:
      break;
  }
  throw internal_error("{} has no float form", to_string(op.kind));
}

Formula plain_unary(ops::Unary::Kind kind) {
  switch (kind) {
    case ops::Unary::Kind::abs:
      return {"firn_magnitude(x)"};
    case ops::Unary::Kind::neg:
      return {"firn_minus(0, x)"};
    case ops::Unary::Kind::sign:
      return {"firn_clamp(x, -1, 1)"};
    case ops::Unary::Kind::logical_not:
      return {"!x"};
    default:
      return {"x"};  // rounding
  }
}

std::optional<Formula> quantized_unary(const ops::Unary& op, const Type& input, const Type& output) {
  const std::string x = centred_text("x", input);
  const ops::Multiplier m = ops::rectifier_multiplier(input, output);
  if (op.kind == ops::Unary::Kind::abs) {
    return Formula{.text = stored_text(rescaled_text("firn_magnitude(" + x + ")", m), output), .cycles = 14};
  }
  if (op.kind != ops::Unary::Kind::leaky_relu) return std::nullopt;
  const std::string below = rescaled_text(x, ops::rectifier_multiplier(input, output, std::fabs(op.alpha)));
  const std::string value = fmt::format("{} >= 0 ? {} : {}{}", x, rescaled_text(x, m), op.alpha < 0 ? "-" : "", below);
  return Formula{.text = stored_text(value, output), .cycles = 16};
}

bool is_unit(ops::Multiplier m) { return m == ops::to_multiplier(1); }

Formula requantized(const Type& input, const Type& output, ops::Multiplier m, std::pair<int32_t, int32_t> bounds) {
  if (input.dtype == DType::i32) {
    const std::string x = fmt::format("firn_minus(x, {})", input.quant.zero_point());
    return {.text = stored_text(rescaled_text(x, m), output, bounds), .cycles = 14};
  }
  const std::string x = centred_text("x", input);
  return {.text = stored_text(is_unit(m) ? x : rescaled_text(x, m), output, bounds), .cycles = is_unit(m) ? 2 : 12};
}

std::string limited_plain_text(const std::string& value, std::pair<float, float> bounds, const Type& type) {
  return fmt::format("firn_clamp({}, {}, {})", value, ops::stored_value(bounds.first, type),
                     ops::stored_value(bounds.second, type));
}

Formula clamp_formula(const ops::Clamp& op, const Type& input, const Type& output) {
  if (input.is_float()) return float_formula(limited_float_text("x", {op.low, op.high}), 6);
  if (!input.is_quantized()) return {limited_plain_text("x", {op.low, op.high}, input)};
  return requantized(input, output, ops::rectifier_multiplier(input, output), ops::clamp_bounds(op, output));
}

Formula cast_formula(DType from, DType to) {
  if (to == DType::boolean) return {"x != 0"};
  if (to == DType::f32) return float_formula("x");
  if (from != DType::f32) return {"x"};
  const auto [least, most] = range_of(to);
  return float_formula(fmt::format("firn_clamp(firn_truncate(x), {}, {})", least, most), 14);
}

std::optional<Formula> convert_formula(const Type& input, const Type& output) {
  if (input.element() == output.element()) return Formula{"x"};
  if (input.element().quant.per_axis() || output.quant.per_axis()) return std::nullopt;
  const Quant& quant = input.is_float() ? output.quant : input.quant;
  const std::string scale = Text(quant.scale()).text;
  if (input.is_float()) return quantize_formula("x", output.dtype, scale, std::to_string(quant.zero_point()));
  if (output.is_float()) return dequantize_formula("x", input.dtype, scale, std::to_string(quant.zero_point()));
  return requantized(input, output, ops::requantize_multiplier(input, output),
                     ops::stored_bounds(ops::Activation::none, output));
}

std::string_view predicate_operator(ops::Binary::Kind kind) {
  static constexpr std::string_view kOperators[] = {"==", "!=", "<", "<=", ">", ">=", "&&", "||"};
  return kOperators[static_cast<size_t>(kind) - static_cast<size_t>(ops::Binary::Kind::equal)];
}

Formula float_binary(ops::Binary::Kind kind) {
  using enum ops::Binary::Kind;
  switch (kind) {
    case add:
      return float_formula("a + b");
    case sub:
      return float_formula("a - b");
    case mul:
      return float_formula("a * b");
    case div:
      return float_formula("a / b", 14);
    case floor_div:
      return float_formula("floor((double)a / (double)b)", 700, 2200);
    case floor_mod:
      return float_formula("firn_float_floor_mod(a, b)", 120, 450);
    case pow:
      return float_formula("powf(a, b)", 300, 2000, 128);
    case atan2:
      return float_formula("atan2f(a, b)", 150, 850, 112);
    case max:
      return float_formula("a > b ? a : b", 4);
    case min:
      return float_formula("a < b ? a : b", 4);
    case squared_difference:
      return float_formula("(a - b) * (a - b)");
    case prelu:
      return float_formula("a >= 0.0f ? a : a * b", 6);
    default:
      return float_formula(fmt::format("a {} b", predicate_operator(kind)), 4);
  }
}

Formula plain_binary(ops::Binary::Kind kind) {
  using enum ops::Binary::Kind;
  switch (kind) {
    case add:
      return {"firn_plus(a, b)"};
    case sub:
      return {"firn_minus(a, b)"};
    case mul:
      return {"firn_times(a, b)"};
    case div:
      return {.text = "firn_quotient(a, b)", .cycles = 12};
    case floor_div:
      return {.text = "firn_floor_div(a, b)", .cycles = 20};
    case floor_mod:
      return {.text = "firn_floor_mod(a, b)", .cycles = 20};
    case pow:
      return {.text = "firn_power(a, b)", .cycles = 30};
    case max:
      return {"firn_max(a, b)"};
    case min:
      return {"firn_min(a, b)"};
    case squared_difference:
      return {"firn_square(firn_minus(a, b))"};
    case prelu:
      return {"firn_prelu(a, b)"};
    default:
      return {fmt::format("a {} b", predicate_operator(kind))};
  }
}

Formula quantized_binary(const ops::Binary& op, const Type& left, const Type& right, const Type& result) {
  const std::string a = centred_text("a", left);
  const std::string b = centred_text("b", right);
  const auto aligned = [&](const ops::SumScaling& scaling, std::string_view operation) {
    const auto term = [&](const std::string& x, ops::Multiplier m) {
      return rescaled_text(fmt::format("{} * {}", x, 1 << scaling.shift), m);
    };
    return fmt::format("{} {} {}", term(a, scaling.a), operation, term(b, scaling.b));
  };
  if (op.is_predicate()) {
    return {.text = aligned(ops::comparison_scaling(left, right), predicate_operator(op.kind)), .cycles = 20};
  }
  const auto stored = [&](const std::string& value) {
    return stored_text(value, result, stored_bounds(op.activation, result));
  };
  const std::string product = rescaled_text(a + " * " + b, ops::product_multiplier(left, right, result));
  using enum ops::Binary::Kind;
  switch (op.kind) {
    case add:
    case sub: {
      const ops::SumScaling scaling = ops::sum_scaling(left, right, result, op.kind == sub);
      return {.text = stored(rescaled_text(aligned(scaling, op.kind == sub ? "-" : "+"), scaling.result)),
              .cycles = 40};
    }
    case squared_difference: {
      const ops::SumScaling scaling = ops::squared_difference_scaling(left, right, result);
      return {.text = stored(rescaled_text("firn_square(" + aligned(scaling, "-") + ")", scaling.result)),
              .cycles = 40};
    }
    case div: {
      const ops::Multiplier m = ops::quotient_multiplier(left, right, result);
      return {stored(fmt::format("firn_scaled_quotient({}, {}, {}, {})", a, b, m.mantissa, m.exponent)),
              Helpers::fixed_point, 120, 250, 32};
    }
    case prelu: {
      const std::string alone = rescaled_text(a, ops::requantize_multiplier(left, result));
      return {.text = stored(fmt::format("{} >= 0 ? {} : {}", a, alone, product)), .cycles = 20};
    }
    default:
      return {.text = stored(product), .cycles = 20};
  }
}

}  // namespace

int64_t Formula::cycles_on(const Context& context) const {
  if (helpers == Helpers::floats) return context.features().fpu ? cycles : 25 * cycles;
  return context.features().long_multiply || cycles <= 4 ? cycles : 3 * cycles;
}

const std::string& Formula::in(Module& module) const {
  static constexpr std::string_view kHeaders[] = {"float_math.c.h", "integer_math.c.h", "fixed_math.c.h"};
  module.include(fmt::format("portable/generic/{}", kHeaders[static_cast<size_t>(helpers)]));
  return text;
}

std::optional<Formula> unary_formula(const Node& node) {
  if (node.inputs.size() != 1) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  if (const auto* op = node.op.as<ops::Unary>()) {
    if (input.is_quantized()) return quantized_unary(*op, input, output);
    return input.is_float() ? float_unary(*op) : plain_unary(op->kind);
  }
  if (const auto* op = node.op.as<ops::Clamp>()) return clamp_formula(*op, input, output);
  if (node.op.as<ops::Cast>() != nullptr) return cast_formula(input.dtype, output.dtype);
  if (node.op.as<ops::Convert>() != nullptr) return convert_formula(input, output);
  return std::nullopt;
}

Formula binary_formula(const ops::Binary& op, const Type& a, const Type& b, const Type& result) {
  if (a.is_quantized() && (op.rescales() || op.is_predicate())) return quantized_binary(op, a, b, result);
  Formula formula = a.is_float() ? float_binary(op.kind) : plain_binary(op.kind);
  if (op.activation == ops::Activation::none) return formula;
  const std::pair<float, float> bounds = real_bounds(op.activation);
  formula.text = a.is_float()
                     ? limited_float_text(formula.text, bounds)
                     : limited_plain_text(fmt::format("({}){}", c_type(a.dtype), formula.text), bounds, result);
  formula.cycles += 4;
  return formula;
}

std::string rescaled_text(const std::string& value, ops::Multiplier m) {
  return fmt::format("firn_rescale({}, {}, {})", value, m.mantissa, std::min(m.exponent, 31));
}

std::pair<int32_t, int32_t> long_multiplier(ops::Multiplier m) {
  return {static_cast<int32_t>(std::min<int64_t>((int64_t{m.mantissa} + (1 << 15)) >> 16, 0x7FFF)),
          std::max(15 - m.exponent, 1)};
}

std::string stored_text(const std::string& value, const Type& type, std::pair<int32_t, int32_t> bounds) {
  // Clamping comes first, so that adding the zero point cannot overflow.
  const int64_t zero_point = type.quant.zero_point();
  const auto centred = [&](int64_t bound) { return std::clamp<int64_t>(bound - zero_point, INT32_MIN, INT32_MAX); };
  const std::string clamped =
      fmt::format("firn_clamp({}, {}, {})", value, centred(bounds.first), centred(bounds.second));
  return zero_point == 0 ? clamped : fmt::format("({} + {})", clamped, zero_point);
}

std::string stored_text(const std::string& value, const Type& type) {
  return stored_text(value, type, ops::stored_bounds(ops::Activation::none, type));
}

std::string limited_float_text(const std::string& value, std::pair<float, float> bounds) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto [low, high] = bounds;
  const std::string raised =
      low > -kInfinity ? fmt::format("firn_at_least({}, {})", value, Text(low).text) : "(" + value + ")";
  return high < kInfinity ? fmt::format("firn_at_most({}, {})", raised, Text(high).text) : raised;
}

std::string centred_text(std::string_view name, const Type& type) {
  const int32_t zero_point = type.quant.zero_point();
  return zero_point == 0 ? fmt::format("(int32_t){}", name) : fmt::format("((int32_t){} - {})", name, zero_point);
}

Formula quantize_formula(std::string_view name, DType to, const std::string& scale, const std::string& zero_point) {
  if (to == DType::i32) {
    return float_formula(fmt::format("firn_round_double((double){} / (double){}, {})", name, scale, zero_point), 800,
                         2400);
  }
  const auto [least, most] = range_of(to);
  return float_formula(
      fmt::format("firn_round_within({0} / {1}, {3} - {2}, {4} - {2}) + {2}", name, scale, zero_point, least, most),
      30);
}

Formula dequantize_formula(std::string_view name, DType from, const std::string& scale, const std::string& zero_point) {
  if (from == DType::i32) {
    return float_formula(fmt::format("(double){} * ((double){} - {})", scale, name, zero_point), 200, 1600);
  }
  // TFLM's product in double is exact, so one rounded float product equals it.
  return float_formula(fmt::format("{} * (float)((int32_t){} - {})", scale, name, zero_point), 4);
}

bool touches_int64(const Node& node) {
  const auto is_int64 = [](Value value) { return value.dtype() == DType::i64; };
  return std::ranges::any_of(node.inputs, is_int64) || std::ranges::any_of(node.outputs, is_int64);
}

}  // namespace firn::codegen
