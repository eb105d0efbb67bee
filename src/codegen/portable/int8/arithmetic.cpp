// int8 addition, subtraction and multiplication of two tensors.
#include <algorithm>

#include "codegen/portable/int8/int8.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

/// Whether `small`, repeated end to end, is what it broadcasts to.
bool repeats_into(const Shape& small, const Shape& whole) {
  const auto first = std::ranges::find_if(small, [](int64_t size) { return size != 1; });
  return std::equal(first, small.end(), whole.end() - (small.end() - first));
}

std::string centred(char operand, const Type& type) {
  return fmt::format("({} - ({}))", operand, type.quant.zero_point());
}

/// One term of a sum, on the scale that both share.
std::string sum_term(char operand, const Type& type, int32_t shift, ops::Multiplier multiplier) {
  const std::string value = centred(operand, type);
  const bool is_power_of_two = multiplier.mantissa == 1 << 30 && multiplier.exponent > -shift;
  if (is_power_of_two) return fmt::format("{} * {}", value, 1 << (shift - 1 + multiplier.exponent));
  multiplier = ops::normalized(multiplier);
  return fmt::format("firn_rescale_normal({} * {}, {}, {})", value, 1 << shift, multiplier.mantissa,
                     multiplier.exponent);
}

}  // namespace

std::optional<Kernel> select_int8_arithmetic(const Node& node, const Context& context) {
  using Kind = ops::Binary::Kind;
  const auto* binary = node.op.as<ops::Binary>();
  const Type& result = node.output().type();
  if (binary == nullptr || binary->kind > Kind::mul || result.dtype != DType::i8 || !result.is_quantized())
    return std::nullopt;
  // The kernel's `a` is the input with the result's size.
  const size_t full = node.inputs[0].type().count() == result.count() ? 0 : 1;
  const Type& other = node.inputs[1 - full].type();
  if (node.inputs[full].type().count() != result.count() || !repeats_into(other.shape, result.shape))
    return std::nullopt;

  const Type& left = node.inputs[0].type();
  const Type& right = node.inputs[1].type();
  const char left_name = full == 0 ? 'a' : 'b';
  const char right_name = full == 0 ? 'b' : 'a';
  std::string combined = centred(left_name, left) + " * " + centred(right_name, right);
  ops::Multiplier multiplier = ops::product_multiplier(left, right, result);
  if (binary->kind != Kind::mul) {
    const ops::SumScaling scaling = ops::sum_scaling(left, right, result, binary->kind == Kind::sub);
    combined =
        fmt::format("{} {} {}", sum_term(left_name, left, scaling.shift, scaling.a),
                    binary->kind == Kind::sub ? '-' : '+', sum_term(right_name, right, scaling.shift, scaling.b));
    multiplier = scaling.result;
  }
  multiplier = ops::normalized(multiplier);
  const auto [low, high] = ops::stored_bounds(binary->activation, result);
  const int64_t period = other.count() == result.count() ? 0 : other.count();
  const Bindings macros = {{"FIRN_PERIOD", period},
                           {"FIRN_COMBINE", "(" + combined + ")"},
                           {"FIRN_MANTISSA", multiplier.mantissa},
                           {"FIRN_EXPONENT", fmt::format("({})", multiplier.exponent)},
                           {"FIRN_ZERO", fmt::format("({})", result.quant.zero_point())},
                           {"FIRN_LOW", fmt::format("({})", low)},
                           {"FIRN_HIGH", high}};
  const auto define = [macros, full](Module& module) {
    return fmt::format("{}($in{}, $in{}, $out0, $count)", module.function("portable/int8/arithmetic.c", macros, 200),
                       full, 1 - full);
  };
  return Kernel{.name = std::string(ops::to_string(binary->kind)),
                .define = define,
                .access = period == 0 ? Items{result.count(), {0, 1}} : Items{result.count() / period, {full}},
                .write_lead = period == 0 ? 0 : 1,
                .stack_bytes = 64,
                .cycles = result.count() * (context.features().long_multiply ? 20 : 30),
                .call_cycles = 40};
}

}  // namespace firn::codegen
