// int8 addition, subtraction and multiplication, four elements at a time.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/helium/helium.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen::helium {
namespace {

/// ((x << left) * mantissa / 2^31) >> right, where a mantissa of 0 leaves the multiplication out.
struct LaneScaling {
  int32_t left = 0;
  int32_t mantissa = 0;
  int32_t right = 0;

  /// For `multiplier` times x << shift.
  static LaneScaling of(ops::Multiplier multiplier, int32_t shift) {
    multiplier = ops::normalized(multiplier);
    if (multiplier.mantissa == 1 << 30 && multiplier.exponent > -shift) return {shift - 1 + multiplier.exponent};
    return {std::min(shift + std::max(multiplier.exponent, 0), 31), multiplier.mantissa,
            std::max(-multiplier.exponent, 0)};
  }
};

/// Whether `small`, repeated end to end, is what it broadcasts to.
bool repeats_into(const Shape& small, const Shape& whole) {
  const auto first = std::ranges::find_if(small, [](int64_t size) { return size != 1; });
  return std::equal(first, small.end(), whole.end() - (small.end() - first));
}

}  // namespace

std::optional<Kernel> select_arithmetic(const Node& node, const Context& /*context*/) {
  using Kind = ops::Binary::Kind;
  const Type& result = node.output().type();
  if (node.op.as<ops::Binary>() == nullptr || !result.is_quantized()) return std::nullopt;
  const ops::Binary& binary = *node.op.as<ops::Binary>();
  // The kernel's `a` is the input with the result's size.
  const size_t full = node.inputs[0].type().count() == result.count() ? 0 : 1;
  const Type& other = node.inputs[1 - full].type();
  if (binary.kind > Kind::mul || result.dtype != DType::i8 || other.dtype != DType::i8 ||
      node.inputs[full].type().count() != result.count() || !repeats_into(other.shape, result.shape)) {
    return std::nullopt;
  }
  const int64_t period = other.count() == result.count() ? 0 : other.count();
  const Items items = period == 0 ? Items{result.count(), {0, 1}} : Items{result.count() / period, {full}};

  LaneScaling operands[2];
  ops::Multiplier multiplier = ops::product_multiplier(node.inputs[0].type(), node.inputs[1].type(), result);
  std::string_view combine = "vmul.i32 q0, q0, q1";
  if (binary.kind != Kind::mul) {
    const ops::SumScaling sum =
        ops::sum_scaling(node.inputs[0].type(), node.inputs[1].type(), result, binary.kind == Kind::sub);
    operands[0] = LaneScaling::of(sum.a, sum.shift);
    operands[1] = LaneScaling::of(sum.b, sum.shift);
    multiplier = sum.result;
    combine = binary.kind == Kind::add ? "vadd.i32 q0, q0, q1"
              : full == 0              ? "vsub.i32 q0, q0, q1"
                                       : "vsub.i32 q0, q1, q0";
  }
  multiplier = ops::normalized(multiplier);
  const auto [low, high] = ops::stored_bounds(binary.activation, result);
  const auto signed_text = [](int32_t value) { return fmt::format("({})", value); };
  const Bindings macros = {{"FIRN_PERIOD", period},
                           {"FIRN_COMBINE", fmt::format("\"{}\\n\"", combine)},
                           {"FIRN_A_ZERO", signed_text(node.inputs[full].quant().zero_point())},
                           {"FIRN_A_LEFT", operands[full].left},
                           {"FIRN_A_MANTISSA", operands[full].mantissa},
                           {"FIRN_A_RIGHT", operands[full].right},
                           {"FIRN_B_ZERO", signed_text(node.inputs[1 - full].quant().zero_point())},
                           {"FIRN_B_LEFT", operands[1 - full].left},
                           {"FIRN_B_MANTISSA", operands[1 - full].mantissa},
                           {"FIRN_B_RIGHT", operands[1 - full].right},
                           {"FIRN_LEFT", std::clamp(multiplier.exponent, 0, 31)},
                           {"FIRN_MANTISSA", multiplier.mantissa},
                           {"FIRN_RIGHT", std::max(-multiplier.exponent, 0)},
                           {"FIRN_NEGATIVE", low < result.quant.zero_point() ? 1 : 0},
                           {"FIRN_ZERO", signed_text(result.quant.zero_point())},
                           {"FIRN_LOW", signed_text(low)},
                           {"FIRN_HIGH", high}};
  const auto define = [macros, full](Module& module) {
    return fmt::format("{}($in{}, $in{}, $out0, $count)", module.function("helium/arithmetic.c", macros, 130), full,
                       1 - full);
  };
  return Kernel{.name = "helium " + std::string(ops::to_string(binary.kind)),
                .define = define,
                .access = items,
                .write_lead = period == 0 ? 0 : 1,
                .stack_bytes = 64,
                .cycles = period == 0 ? 5 * result.count() : items.count * (10 + 5 * round_up(period, 4)),
                .call_cycles = 40,
                .code_bytes = 130};
}

}  // namespace firn::codegen::helium
