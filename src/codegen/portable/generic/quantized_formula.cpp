// The formulas on quantized elements. Each gives TFLM's bytes.
#include <cmath>

#include "codegen/portable/generic/formula.h"
#include "ops/convert.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/linear_sum.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

/// `above` where x is not negative, else `below`.
Term by_sign(const Term& x, const Term& above, const Term& below) {
  return {fmt::format("({} >= 0 ? {} : {})", x.value(), above.value(), below.value()), std::min(above.low, below.low),
          std::max(above.high, below.high), 0, std::max(above.cycles, below.cycles) + 4};
}

Formula int16_sigmoid(const Term& x, const Type& input, bool tanh) {
  const auto [factor, shift] = ops::sigmoid_table_scaling(input, tanh);
  const int64_t half = int64_t{1} << shift >> 1;
  const int64_t farthest = (x.magnitude() * factor + half) >> shift;
  std::string position = fmt::format("({} * {} + {}) >> {}", x.text, factor, half, shift);
  if (shift == 0) position = fmt::format("{} * {}", x.text, factor);
  if (x.magnitude() * factor + half > INT32_MAX) {
    position = fmt::format("firn_table_position({}, {}, {})", x.text, factor, shift);
  }
  const bool may_leave_table = farthest >= 255 << (tanh ? 8 : 9);
  return {.text = fmt::format("firn_squash(sigmoids, {}, {:d}, {:d})", position, tanh, may_leave_table),
          .cycles = may_leave_table ? 19 : 16,
          .bounds = std::pair<int64_t, int64_t>(tanh ? -INT16_MAX : 0, INT16_MAX),
          .reads_sigmoids = true};
}

std::optional<Formula> quantized_unary(const ops::Unary& op, const Term& operand, const Type& input,
                                       const Type& output) {
  using enum ops::Unary::Kind;
  if (input.dtype == DType::i16 && (op.kind == sigmoid || op.kind == tanh)) {
    return int16_sigmoid(operand, input, op.kind == tanh);
  }
  const Term x = centred(operand, input);
  const ops::Multiplier m = ops::rectifier_multiplier(input, output);
  if (op.kind == abs) {
    return Formula::of(stored({"firn_magnitude(" + x.text + ")", 0, x.magnitude(), 0, x.cycles + 2}, m, output));
  }
  if (op.kind != leaky_relu) return std::nullopt;
  Term below = rescaled(x, ops::rectifier_multiplier(input, output, std::fabs(op.alpha)));
  if (op.alpha < 0) below = plus({"0", 0, 0}, below, true);
  return Formula::of(stored(by_sign(x, rescaled(x, m), below), output, stored_bounds(ops::Activation::none, output)));
}

std::optional<Term> linear_sum(const Node& node, const ops::Binary& op, const Term& a, const Term& b) {
  constexpr int64_t kFewestElements = 256;  // for the search to be worth its time
  const Type& result = node.output().type();
  if (node.inputs[0].dtype() != DType::i8 || result.dtype != DType::i8 || result.count() < kFewestElements) {
    return std::nullopt;
  }
  const std::optional<ops::LinearSum> sum =
      ops::fit_linear_sum(op, node.inputs[0].type(), node.inputs[1].type(), result);
  if (!sum) return std::nullopt;
  const int64_t reach = 128 * (int64_t{std::abs(sum->left)} + std::abs(sum->right));
  return Term{fmt::format("(({} * {} + ({} * {} + {})) >> {})", a.text, sum->left, b.text, sum->right, sum->constant,
                          sum->shift),
              (sum->constant - reach) >> sum->shift, (sum->constant + reach) >> sum->shift, 0, 2};
}

Formula quantized_binary(const Node& node, const ops::Binary& op, std::span<const Term> operands) {
  const Type& left = node.inputs[0].type();
  const Type& right = node.inputs[1].type();
  const Type& result = node.output().type();
  const Term a = centred(operands[0], left);
  const Term b = centred(operands[1], right);
  const auto aligned = [&](const ops::SumScaling& scaling) {
    return std::pair(rescaled(shifted_left(a, scaling.shift), scaling.a),
                     rescaled(shifted_left(b, scaling.shift), scaling.b));
  };
  if (op.is_predicate()) {
    const auto [x, y] = aligned(ops::comparison_scaling(left, right));
    return {.text = fmt::format("{} {} {}", x.value(), predicate_operator(node.op), y.value()),
            .cycles = x.cycles + y.cycles + 3};
  }
  const std::pair<int32_t, int32_t> bounds = stored_bounds(op.activation, result);
  const ops::Multiplier product = ops::product_multiplier(left, right, result);
  using enum ops::Binary::Kind;
  switch (op.kind) {
    case add:
    case sub: {
      if (const std::optional<Term> sum = linear_sum(node, op, operands[0], operands[1])) {
        return Formula::of(clamped(*sum, bounds.first, bounds.second));
      }
      const ops::SumScaling scaling = ops::sum_scaling(left, right, result, op.kind == sub);
      const auto [x, y] = aligned(scaling);
      return Formula::of(stored(plus(x, y, op.kind == sub), scaling.result, result, bounds));
    }
    case squared_difference: {
      const ops::SumScaling scaling = ops::squared_difference_scaling(left, right, result);
      const auto [x, y] = aligned(scaling);
      return Formula::of(stored(square(plus(x, y, true)), scaling.result, result, bounds));
    }
    case div: {
      const ops::Multiplier m = ops::quotient_multiplier(left, right, result);
      const Term quotient{fmt::format("firn_scaled_quotient({}, {}, {}, {})", a.text, b.text, m.mantissa, m.exponent)};
      return {stored(quotient, result, bounds).text, Helpers::fixed_point, 120, 250, 32};
    }
    case prelu: {
      const Term above = rescaled(a, ops::requantize_multiplier(left, result));
      return Formula::of(stored(by_sign(a, above, rescaled(times(a, b), product)), result, bounds));
    }
    default:
      return Formula::of(stored(node.inputs[0] == node.inputs[1] ? square(a) : times(a, b), product, result, bounds));
  }
}

}  // namespace

std::optional<Formula> quantized_formula(const Node& node, std::span<const Term> operands) {
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  if (const auto* op = node.op.as<ops::Binary>()) return quantized_binary(node, *op, operands);
  if (const auto* op = node.op.as<ops::Unary>()) return quantized_unary(*op, operands[0], input, output);
  const Term x = centred(operands[0], input);
  if (const auto* op = node.op.as<ops::Clamp>()) {
    return Formula::of(stored(x, ops::rectifier_multiplier(input, output), output, ops::clamp_bounds(*op, output)));
  }
  if (node.op.as<ops::Convert>() == nullptr) return std::nullopt;
  if (!output.is_float()) return Formula::of(stored(x, ops::requantize_multiplier(input, output), output));
  return dequantize_formula(operands[0].text, input.dtype, Text(input.quant.scale()).text,
                            std::to_string(input.quant.zero_point()));
}

std::string sigmoid_array(Module& module) {
  std::vector<int64_t> table;
  for (const uint16_t entry : ops::sigmoid_table()) table.push_back(entry - 32768);
  return module.array(DType::i16, table);
}

}  // namespace firn::codegen
