// The softmax of int8 rows, with TFLM's bytes. The exponentials come from a table.
#include "ops/softmax.h"

#include <cmath>

#include "codegen/helium/helium.h"
#include "codegen/helium/lanes.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen::helium {
namespace {

/// 2^61 / x for x from 2^30 to 2^31, by TFLM's three steps of Newton's method.
Reg softmax_inverse(LaneMath& math, const Reg& x) {
  Mve& a = math.a;
  Reg inverse = math.apply("vqrdmulh.s32", x, {math.constants.integer(-1'010'580'540)});
  a("vadd.i32", inverse, inverse, math.constants.integer(1'515'870'810));
  const Reg one = a.vector("");
  a.fill(one, 4, 1 << 29);
  a.repeat(3, [&] {
    const Reg error = math.combine("vqrdmulh.s32", x, inverse);
    a("vsub.i32", error, one, error);
    a("vqrdmulh.s32", error, error, inverse);
    a("vshl.i32", error, error, 2);
    a("vadd.i32", inverse, inverse, error);
  });
  return math.apply("vqshl.s32", std::move(inverse), {1});
}

}  // namespace

std::optional<Kernel> select_softmax(const Node& node, const Context& context) {
  constexpr int64_t kLongestRow = 8191;  // whose sum cannot overflow
  const auto* op = node.op.as<ops::Softmax>();
  if (op == nullptr || op->log || node.inputs[0].dtype() != DType::i8) return std::nullopt;
  const Type& type = node.inputs[0].type();
  const int64_t depth = type.shape.back();
  const std::vector<int32_t> exponentials = ops::softmax_exponentials(ops::softmax_scaling(type, op->beta));
  std::vector<int64_t> table(exponentials.begin(), exponentials.end());
  // Smaller ones round to nothing, both in the sum and in the result.
  while (table.back() < 2048) table.pop_back();
  table.push_back(0);
  // A few scores are not worth a table.
  if (depth > kLongestRow || 2 * type.count() < std::ssize(table) || depth < 8) return std::nullopt;
  const Access stored{size_of(node.output().dtype()), 4};
  const int64_t bits = 8 * stored.element_bytes;

  Mve a("softmax", context);
  LaneMath math(a, a.argument("const void *constants"));
  const Reg input = a.argument("const void *input");
  const Reg output = a.argument("void *output");
  const Reg rows = a.argument("int32_t rows");
  const Reg total = a.take_number("peak, then sum", 4);
  const Reg next = a.take("next input");
  const Reg entries = math.constants.table(Tensor::from_ints({DType::i32, {std::ssize(table)}}, table));
  const Reg length = math.constants.integer(depth);
  const Reg farthest = math.broadcast(math.constants.integer(std::ssize(table) - 1));
  const auto pass = [&](Access access, const std::function<void(const Reg&)>& body) {
    a("mov", next, input);
    a.for_lanes(length, access, std::ceil(static_cast<double>(depth) / static_cast<double>(access.lanes())), [&] {
      const Reg x = a.vector("");
      a.load(x, access, then_step(next, access.bytes()));
      body(x);
    });
  };
  const int64_t count = type.count() / depth;
  a.loop(static_cast<double>(count), "bgt", [&] {
    a.constant(total, INT8_MIN);
    pass({}, [&](const Reg& x) { a("vmaxv.s8", total, x); });
    const Reg peak = math.broadcast(total);
    const auto exponential = [&](const Reg& x) {
      a("vsub.i32", x, peak, x);
      a("vmin.s32", x, x, farthest);
      Reg found = a.vector("");
      a.load(found, {4}, gathered(entries, x, 2));
      return found;
    };
    a("movs", total, 0);
    pass({1, 4}, [&](const Reg& x) { a("vaddva.u32", total, math.apply("vrshr.u32", exponential(x), {12})); });

    const Reg shift = a.take("shift");
    a("clz", shift, total);
    a("lsl", total, total, shift);
    a("lsrs", total, total, 1);
    a.add(shift, shift, bits - 43);
    const Reg inverse = softmax_inverse(math, math.broadcast(total));
    const Reg most = math.broadcast(math.constants.integer((1 << bits) - 1));
    a.constant(total, 1 << (bits - 1));
    pass({1, 4}, [&](const Reg& x) {
      const Reg share = exponential(x);
      a("vqrdmulh.s32", share, share, inverse);
      a("vrshl.s32", share, shift);
      a("vmin.s32", share, share, most);
      a("vsub.i32", share, share, total);
      a.store(share, stored, then_step(output, stored.bytes()));
    });
    a("add", input, length);
    a.add(output, output, -(-depth & 3) * stored.element_bytes);
    a("subs", rows, rows, 1);
  });
  const Code code = *a.finish();
  const auto define = [code, words = math.constants.words(), tables = math.constants.tables()](Module& module) {
    const std::string function = module.function(code);
    const std::string constants = words(module);
    return fmt::format("{}({}, $in0, $out0, $count{})", function, constants, tables(module));
  };
  return Kernel{.name = "helium softmax",
                .define = define,
                .access = Items{count},
                .write_lead = 1,
                .stack_bytes = code.stack_bytes + 8,
                .cycles = std::llround(code.cycles),
                .code_bytes = code.bytes};
}

}  // namespace firn::codegen::helium
