// int8 addition, subtraction and multiplication, four elements at a time.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/helium/helium.h"
#include "codegen/portable/int8/int8.h"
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

}  // namespace

std::optional<Kernel> select_arithmetic(const Node& node, const Context& context) {
  // The portable kernel takes the same operands in the same order.
  std::optional<Kernel> kernel = select_int8_arithmetic(node, context);
  if (!kernel) return std::nullopt;
  using Kind = ops::Binary::Kind;
  const ops::Binary& binary = *node.op.as<ops::Binary>();
  const Type& result = node.output().type();
  const Items items = std::get<Items>(kernel->access);
  const size_t full = items.streamed.front();
  const int64_t period = items.streamed.size() == 2 ? 0 : result.count() / items.count;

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
  kernel->name = "helium " + kernel->name;
  kernel->define = [macros, full](Module& module) {
    return fmt::format("{}($in{}, $in{}, $out0, $count)", module.function("helium/arithmetic.c", macros, 130), full,
                       1 - full);
  };
  kernel->cycles = period == 0 ? 8 * result.count() : items.count * (10 + 8 * round_up(period, 4));
  return kernel;
}

}  // namespace firn::codegen::helium
