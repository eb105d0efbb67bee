#include "codegen/portable/generic/formula.h"

#include <algorithm>

#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/relabel.h"
#include "ops/stored.h"
#include "ops/unary.h"

namespace firn::codegen {
namespace {

/// {0} stands for the operand.
std::string_view plain_unary(ops::Unary::Kind kind) {
  switch (kind) {
    case ops::Unary::Kind::abs:
      return "firn_magnitude({0})";
    case ops::Unary::Kind::neg:
      return "firn_minus(0, {0})";
    case ops::Unary::Kind::sign:
      return "firn_clamp({0}, -1, 1)";
    case ops::Unary::Kind::logical_not:
      return "!{0}";
    default:
      return "{0}";  // rounding
  }
}

std::string limited_plain_text(const std::string& value, std::pair<float, float> bounds, const Type& type) {
  return fmt::format("firn_clamp({}, {}, {})", value, ops::stored_value(bounds.first, type),
                     ops::stored_value(bounds.second, type));
}

Formula plain_binary(const Node& node, const ops::Binary& op, const std::string& a, const std::string& b) {
  // By Binary::Kind, up to the predicates; integers have no atan2.
  static constexpr std::pair<std::string_view, int64_t> kFunctions[] = {
      {"plus", 1},   {"minus", 1}, {"times", 1}, {"quotient", 12}, {"floor_div", 20},         {"floor_mod", 20},
      {"power", 30}, {"", 0},      {"max", 3},   {"min", 3},       {"squared_difference", 2}, {"prelu", 3}};
  static_assert(std::size(kFunctions) == static_cast<size_t>(ops::Binary::Kind::equal));
  if (op.is_predicate()) return {fmt::format("{} {} {}", a, predicate_operator(node.op), b)};
  const auto [function, cycles] = kFunctions[static_cast<size_t>(op.kind)];
  Formula formula{.text = fmt::format("firn_{}({}, {})", function, a, b), .cycles = cycles};
  if (op.activation == ops::Activation::none) return formula;
  const Type& result = node.output().type();
  formula.text =
      limited_plain_text(fmt::format("({}){}", c_type(result.dtype), formula.text), real_bounds(op.activation), result);
  formula.cycles += 4;
  return formula;
}

std::optional<Formula> plain_formula(const Node& node, std::span<const Term> operands) {
  const std::string& x = operands[0].text;
  const Type& result = node.output().type();
  if (const auto* op = node.op.as<ops::Binary>()) return plain_binary(node, *op, x, operands[1].text);
  if (const auto* op = node.op.as<ops::Unary>()) return Formula{fmt::format(fmt::runtime(plain_unary(op->kind)), x)};
  if (const auto* op = node.op.as<ops::Clamp>())
    return Formula{limited_plain_text(x, {op->low, op->high}, result), Helpers::integers, 6};
  if (node.op.as<ops::Cast>() == nullptr) return std::nullopt;
  return Formula{result.dtype == DType::boolean ? x + " != 0" : x,
                 result.is_float() ? Helpers::floats : Helpers::integers};
}

}  // namespace

Formula Formula::of(const Term& term) {
  return {.text = term.value(), .cycles = term.cycles, .bounds = std::pair(term.low, term.high)};
}

int64_t Formula::cycles_on(const Context& context) const {
  if (helpers <= Helpers::fast_floats) return context.features().fpu ? cycles : 25 * cycles;
  return context.features().long_multiply || cycles <= 4 ? cycles : 3 * cycles;
}

const std::string& Formula::in(Module& module) const {
  static constexpr std::string_view kHeaders[] = {"float_math", "fast_math", "integer_math", "fixed_math"};
  module.include(fmt::format("portable/generic/{}.c.h", kHeaders[static_cast<size_t>(helpers)]));
  return text;
}

std::optional<Formula> element_formula(const Node& node, std::span<const Term> operands, const Context& context) {
  const auto by_axis = [](Value value) { return value.type().element().quant.per_axis(); };
  if (operands.empty() || touches_int64(node) || by_axis(node.output()) || std::ranges::any_of(node.inputs, by_axis)) {
    return std::nullopt;
  }
  const Type& input = node.inputs[0].type();
  const std::string& x = operands[0].text;
  if (node.op.as<ops::Select>() != nullptr) {
    return Formula{.text = fmt::format("{} ? {} : {}", x, operands[1].text, operands[2].text), .cycles = 3};
  }
  if (node.op.as<ops::Lookup>() != nullptr) return Formula{fmt::format("{}[{} + 128]", operands[1].text, x)};
  const bool keeps = node.op.as<ops::Convert>() != nullptr && input.element() == node.output().type().element();
  if (keeps || node.op.as<ops::Relabel>() != nullptr) {
    return input.is_float() ? Formula{.text = x, .cycles = 0} : Formula::of(operands[0]);
  }
  if (input.is_float()) return float_formula(node, operands, context);
  const auto* binary = node.op.as<ops::Binary>();
  const bool on_stored =
      binary != nullptr ? !binary->rescales() && !binary->is_predicate() : node.op.as<ops::Cast>() != nullptr;
  return input.is_quantized() && !on_stored ? quantized_formula(node, operands) : plain_formula(node, operands);
}

bool may_divide_by_zero(const Node& node) {
  using enum ops::Binary::Kind;
  const auto* op = node.op.as<ops::Binary>();
  if (op == nullptr || (op->kind != div && op->kind != floor_div && op->kind != floor_mod)) return false;
  const Value divisor = node.inputs[1];
  if (divisor.type().is_float() || divisor.type().is_quantized()) return false;
  return divisor.constant() == nullptr || std::ranges::count(divisor.constant()->to_ints(), 0) > 0;
}

std::string function_name(const Op& op) {
  if (const auto* unary = op.as<ops::Unary>()) return std::string(to_string(unary->kind));
  const auto* binary = op.as<ops::Binary>();
  return std::string(binary != nullptr ? to_string(binary->kind) : op.name());
}

std::string_view predicate_operator(const Op& op) {
  static constexpr std::string_view kOperators[] = {"==", "!=", "<", "<=", ">", ">=", "&&", "||"};
  return kOperators[static_cast<size_t>(op.as<ops::Binary>()->kind) - static_cast<size_t>(ops::Binary::Kind::equal)];
}

std::string rescaled_text(const std::string& value, ops::Multiplier m) {
  return fmt::format("firn_rescale({}, {}, {})", value, m.mantissa, std::min(m.exponent, 31));
}

std::pair<int32_t, int32_t> long_multiplier(ops::Multiplier m) {
  return {static_cast<int32_t>(std::min<int64_t>((int64_t{m.mantissa} + (1 << 15)) >> 16, 0x7FFF)),
          std::max(15 - m.exponent, 1)};
}

std::string stored_text(const std::string& value, const Type& type) {
  return stored({"(" + value + ")"}, type, ops::stored_bounds(ops::Activation::none, type)).text;
}

std::string centred_text(std::string_view name, const Type& type) {
  return centred(Term::of(fmt::format("(int32_t){}", name), type.dtype), type).text;
}

bool touches_int64(const Node& node) {
  const auto is_int64 = [](Value value) { return size_of(value.dtype()) == 8; };
  return std::ranges::any_of(node.inputs, is_int64) || std::ranges::any_of(node.outputs, is_int64);
}

}  // namespace firn::codegen
