// The mean of each channel over all pixels, which may arrive a few at a time.
#include <algorithm>
#include <cmath>

#include "codegen/helium/epilogue.h"
#include "codegen/helium/formulas.h"
#include "codegen/helium/helium.h"
#include "codegen/portable/generic/pool.h"
#include "ops/pool.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {
namespace {

Vector pooled_lanes(LaneMath& math, const ops::Pool& pool, const Type& type, Reg sums, int64_t pixels) {
  if (type.is_float()) {
    math.a("vmul.f32", sums, sums, math.constants.real(1 / static_cast<float>(pixels)));
    clamp_floats(math.a, {sums}, ops::real_bounds(pool.activation));
    return {std::move(sums)};
  }
  // A little more than 2^31 / pixels, so that ties round away from zero.
  math.a("vqrdmulh.s32", sums, sums, math.constants.integer(std::min<int64_t>((1LL << 31) / pixels + 1, INT32_MAX)));
  return math.clamped(Vector::of(std::move(sums), type.dtype), ops::stored_bounds(pool.activation, type));
}

}  // namespace

std::optional<Kernel> select_mean(const Node& node, const Context& context) {
  if (node.inputs.empty() || !averages_all_pixels(node)) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  if (!fits_in_lanes(input) || !fits_in_lanes(output) || input.count() == 0) return std::nullopt;
  const int64_t channels = input.shape.back();
  const int64_t pixels = input.count() / channels;
  const auto* pool = node.op.as<ops::Pool>();
  if ((pool != nullptr || input.is_float()) && !divides_by_reciprocal(input, pixels, context)) return std::nullopt;
  const Access access{size_of(input.dtype), 4};
  const int64_t filled = plan::round_up(channels, 4);
  const int64_t vectors = filled % 8 == 0 ? 2 : 1;

  Mve a("mean", context);
  LaneMath math(a, a.argument("const void *constants"));
  const Reg from = a.argument("const void *input");
  const Reg sums = a.argument("void *scratch");
  const Reg first = a.argument("int32_t first");
  const AsmOperand end_place = a.stack_argument("int32_t end");
  const AsmOperand output_place = a.stack_argument("void *output");
  const Reg next = a.take("next pixel");
  const Reg left = a.take("channels left");
  const Reg end = a.take("end");
  a("ldr", end, end_place);
  a("mov", left, math.constants.integer(filled));
  {
    const Reg pitch = math.constants.integer(channels * access.element_bytes);
    a.loop(static_cast<double>(filled) / static_cast<double>(4 * vectors), "bgt", [&] {
      const Regs totals = a.vectors("sums", vectors);
      for (const Reg& total : totals) a.fill(total, 4, 0);
      a("cmp", first, 0);
      a.unless("beq", 0, [&] {
        for (int64_t i = 0; i < vectors; ++i) a.load(totals[i], {4}, at(sums, i * kVectorBytes));
      });
      const Reg lr = a.take_number("", kLoopRegister);
      a("sub", lr, end, first);
      a("mov", next, from);
      a.repeat(lr, static_cast<double>(pixels), [&] {
        const Reg x = a.vector("");
        for (int64_t i = 0; i < vectors; ++i) {
          a.load(x, access, at(next, i * access.bytes()));
          a(input.is_float() ? "vadd.f32" : "vadd.i32", totals[i], totals[i], x);
        }
        a("add", next, pitch);
      });
      for (const Reg& total : totals) a.store(total, {4}, then_step(sums, kVectorBytes));
      a("adds", from, from, vectors * access.bytes());
      a("subs", left, left, 4 * vectors);
    });
  }
  a("cmp", end, math.constants.integer(pixels));
  a.unless("bne", 1, [&] {
    a("sub", sums, sums, math.constants.integer(4 * filled));
    a("ldr", next, output_place);
    a.for_lanes(math.constants.integer(channels), {4}, static_cast<double>(filled) / 4, [&] {
      Reg total = a.vector("");
      a.load(total, {4}, then_step(sums, kVectorBytes));
      const Access stored{size_of(output.dtype), 4};
      a.store(math.settled(pool != nullptr ? pooled_lanes(math, *pool, output, std::move(total), pixels)
                                           : reduced_lanes(math, node, std::move(total))),
              stored, then_step(next, stored.bytes()));
    });
  });
  const Code code = *a.finish();
  const auto define = [code, words = math.constants.words()](Module& module) {
    const std::string function = module.function(code);
    return fmt::format("{}({}, $in0, $scratch, $first, $end, $out0)", function, words(module));
  };
  return Kernel{.name = "helium mean",
                .define = define,
                .access = Fold{pixels},
                .write_lead = 0,
                .scratch_bytes = 4 * filled,
                .overread_bytes = (filled - channels) * access.element_bytes,
                .stack_bytes = code.stack_bytes + 8,
                .cycles = std::llround(code.cycles),
                .call_cycles = 40 + 2 * filled,
                .code_bytes = code.bytes};
}

}  // namespace firn::codegen::helium
