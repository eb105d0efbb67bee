// The softmax of float rows.
#include <bit>
#include <cmath>

#include "codegen/helium/formulas.h"
#include "codegen/helium/helium.h"
#include "ops/softmax.h"

namespace firn::codegen::helium {

std::optional<Kernel> select_float_softmax(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Softmax>();
  if (op == nullptr || op->log || !(op->beta > 0) || context.rounds_floats) return std::nullopt;
  const Type& type = node.inputs[0].type();
  if (!type.is_float() || type.count() == 0) return std::nullopt;
  const int64_t depth = type.shape.back();
  const int64_t count = type.count() / depth;

  Mve a("float_softmax", context);
  LaneMath math(a, a.argument("const void *constants"));
  const Reg input = a.argument("const void *input");
  const Reg output = a.argument("void *output");
  const Reg rows = a.argument("int32_t rows");
  const Reg scalar = a.take("peak, then 1 / sum");
  const Reg length = math.constants.integer(depth);
  const Regs next = a.take_many("next input and output", 2);
  // `body` gives what to store, if anything.
  const auto pass = [&](const Reg& from, const std::function<Reg(const Reg&)>& body) {
    a("mov", next[0], from);
    a("mov", next[1], output);
    a.for_lanes(length, {4}, std::ceil(static_cast<double>(depth) / 4), [&] {
      const Reg x = a.vector("");
      a.load(x, {4}, then_step(next[0], kVectorBytes));
      if (const Reg result = body(x)) a.store(result, {4}, then_step(next[1], kVectorBytes));
    });
  };
  a.loop(static_cast<double>(count), "bgt", [&] {
    a.constant(scalar, std::bit_cast<int32_t>(-INFINITY));
    pass(input, [&](const Reg& x) {
      a("vmaxnmv.f32", scalar, x);
      return Reg{};
    });
    const Reg sums = a.vector("sums");
    a.fill(sums, 4, 0);
    math.constants.hold_during([&] {
      pass(input, [&](const Reg& x) {
        a("vsub.f32", x, x, scalar);
        Reg power = decay_lanes(math, x, op->beta);
        a("vadd.f32", sums, sums, power);
        return power;
      });
    });
    const AsmOperand sum = a.add_float_lanes(sums);
    a("vmov.f32", float_lane(sums, 1), keyword("#1.0"));
    a("vdiv.f32", sum, float_lane(sums, 1), sum);
    a("vmov", scalar, sum);
    pass(output, [&](const Reg& x) { return math.apply("vmul.f32", x, {scalar}); });
    for (const Reg& pointer : {input, output}) a("add", pointer, pointer, shifted(length, "lsl", 2));
    a("subs", rows, rows, 1);
  });
  const Code code = *a.finish();
  const auto define = [code, words = math.constants.words()](Module& module) {
    const std::string function = module.function(code);
    return fmt::format("{}({}, $in0, $out0, $count)", function, words(module));
  };
  return Kernel{.name = "helium softmax",
                .define = define,
                .access = Items{count},
                .write_lead = 1,
                .stack_bytes = code.stack_bytes,
                .cycles = std::llround(code.cycles),
                .code_bytes = code.bytes};
}

}  // namespace firn::codegen::helium
