// Softmax and L2 normalization. Their items are the rows along the last axis.
#include <algorithm>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/scaling.h"
#include "ops/softmax.h"

namespace firn::codegen {
namespace {

/// `per_element` and `per_row` are cycles on a core with an FPU.
Kernel row_kernel(const Node& node, const Context& context, std::string name, int64_t per_element, int64_t per_row,
                  std::function<std::string(Module&)> define) {
  const Type& input = node.inputs[0].type();
  const int64_t depth = input.shape.back();
  const Formula row{.helpers = input.is_float() ? Helpers::floats : Helpers::integers,
                    .cycles = per_element * depth + per_row};
  return {.name = std::move(name),
          .define = std::move(define),
          .access = Items{input.count() / depth},
          .write_lead = 1,
          .stack_bytes = input.is_float() ? 192 : 144,
          .cycles = row.cycles_on(context) * (input.count() / depth)};
}

Kernel float_softmax(const Node& node, const ops::Softmax& op, const Context& context) {
  const bool fast = !context.rounds_floats;
  return row_kernel(node, context, "softmax", fast ? 75 : 130, 40, [&node, op, fast](Module& module) {
    Bindings macros = {{"FIRN_LOG", op.log ? 1 : 0}, {"FIRN_BETA", op.beta}};
    if (fast) {
      macros.emplace_back("FIRN_EXP", Formula{"firn_exp(x)", Helpers::fast_floats}.in(module));
      macros.emplace_back("FIRN_SHARE", "power * (1.0f / sum)");
    }
    const int64_t bytes = (fast ? 400 : 950) + (op.log ? 700 : 0);
    return fmt::format("{}($in0, $out0, $count, {})",
                       module.function("portable/generic/softmax_float.c", macros, bytes), node.output().size(-1));
  });
}

Kernel int8_softmax_of_rows(const Node& node, const std::vector<int32_t>& exponentials, const Context& context) {
  std::vector<int64_t> powers(256);
  std::ranges::copy(exponentials, powers.rbegin());
  return row_kernel(node, context, "softmax of rows", 25, 100, [&node, powers](Module& module) {
    const std::string function =
        module.function("portable/generic/softmax_rows.c", {{"FIRN_DEPTH", node.output().size(-1)}}, 480);
    return fmt::format("{}({}, $in0, $out0, $count)", function, module.array(DType::u32, powers));
  });
}

Kernel int8_softmax(const Node& node, const ops::Softmax& op, const Context& context) {
  constexpr int64_t kManyElements = 256;
  constexpr int64_t kOverflowingDepth = 8192;
  const Type& input = node.inputs[0].type();
  const ops::SoftmaxScaling scaling = ops::softmax_scaling(input, op.beta);
  std::vector<int32_t> exponentials = ops::softmax_exponentials(scaling);
  if (!op.log && !context.save_flash && node.output().dtype() == DType::i8 && input.count() >= kManyElements &&
      input.shape.back() < kOverflowingDepth) {
    return int8_softmax_of_rows(node, exponentials, context);
  }
  // Smaller ones round to nothing, both in the sum and in the result.
  while (exponentials.back() < 2048) exponentials.pop_back();
  // A table is taken if it is shorter than the code that it replaces, or if it saves enough cycles for each byte.
  constexpr int64_t kExponentialBytes = 260;
  const int64_t extra_bytes = 4 * std::ssize(exponentials) - kExponentialBytes;
  const bool table = extra_bytes <= (context.save_flash ? 0 : 8 * input.count());

  std::vector<int64_t> constants = {std::ssize(exponentials)};
  if (op.log || !table) constants.insert(constants.end(), {scaling.multiplier.mantissa, scaling.multiplier.exponent});
  if (op.log) {
    const ops::Multiplier inverse = ops::log_softmax_inverse(scaling);
    constants.insert(constants.end(), {scaling.least, inverse.mantissa, inverse.exponent});
  }
  if (table) constants.insert(constants.end(), exponentials.begin(), exponentials.end());
  const int64_t bytes = (op.log ? 760 : 340) + (table ? 0 : kExponentialBytes);
  const auto define = [&node, op, table, constants, bytes](Module& module) {
    const Bindings macros = {
        {"FIRN_OUT", c_type(node.output().dtype())}, {"FIRN_LOG", op.log ? 1 : 0}, {"FIRN_TABLE", table ? 1 : 0}};
    const std::string function = module.function("portable/generic/softmax_int8.c", macros, bytes);
    return fmt::format("{}({}, $in0, $out0, $count, {})", function, module.array(DType::i32, constants),
                       node.output().size(-1));
  };
  return row_kernel(node, context, table ? "softmax by table" : "softmax", table ? 40 : 220, 120, define);
}

Kernel int16_softmax(const Node& node, const ops::Softmax& op, const Context& context) {
  const ops::Multiplier m = ops::softmax_scaling(node.inputs[0].type(), op.beta).multiplier;
  return row_kernel(node, context, "softmax", 55, 60, [&node, m](Module& module) {
    const auto table = [&](std::span<const int16_t> entries) {
      return module.array(DType::i16, {entries.begin(), entries.end()});
    };
    const std::string function = module.function("portable/generic/softmax_int16.c", {}, 380);
    const std::string exponentials = table(ops::exponential_table());
    return fmt::format("{}({}, {}, $in0, $out0, $count, {}, {}, {})", function, exponentials,
                       table(ops::reciprocal_table()), node.output().size(-1), m.mantissa, std::min(m.exponent, 31));
  });
}

}  // namespace

std::optional<Kernel> select_softmax(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Softmax>();
  if (op == nullptr) return std::nullopt;
  const DType dtype = node.inputs[0].dtype();
  return (dtype == DType::f32 ? float_softmax : dtype == DType::i8 ? int8_softmax : int16_softmax)(node, *op, context);
}

std::optional<Kernel> select_l2_normalize(const Node& node, const Context& context) {
  if (node.op.as<ops::L2Normalize>() == nullptr) return std::nullopt;
  return row_kernel(node, context, "l2 normalize", 28, 150, [&node](Module& module) {
    const Value input = node.inputs[0];
    if (input.type().is_float()) {
      return fmt::format("{}($in0, $out0, $count, {})",
                         module.function("portable/generic/l2_normalize_float.c", {}, 280), input.size(-1));
    }
    return fmt::format("{}($in0, $out0, $count, {}, {})",
                       module.function("portable/generic/l2_normalize_int8.c", {}, 520), input.size(-1),
                       input.quant().zero_point());
  });
}

}  // namespace firn::codegen
