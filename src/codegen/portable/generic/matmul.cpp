// Products of two variable matrices.
#include <utility>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/walk.h"
#include "ops/matrix.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

/// Integer sums are unsigned, so that they may wrap.
Bindings matmul_macros(const Type& a, const Type& b, const Type& result, Module& module) {
  Bindings macros = {{"FIRN_IN", c_type(a.dtype)}, {"FIRN_OUT", c_type(result.dtype)}};
  if (a.is_float()) return macros;
  if (!a.is_quantized()) {
    macros.insert(macros.end(), {{"FIRN_SUM", "uint32_t"},
                                 {"FIRN_LEFT_TYPE", "uint32_t"},
                                 {"FIRN_LEFT", "(uint32_t)a"},
                                 {"FIRN_PRODUCT", "a * (uint32_t)b"}});
    return macros;
  }
  const bool wide = a.dtype == DType::i16;
  const ops::Multiplier m = ops::matmul_multiplier(a, b, result);
  const auto [mantissa, shift] = long_multiplier(m);
  const Formula finish{stored_text(
      wide ? fmt::format("firn_rescale_long(sum, {}, {})", mantissa, shift) : rescaled_text("(int32_t)sum", m),
      result)};
  macros.insert(macros.end(), {{"FIRN_SUM", wide ? "uint64_t" : "uint32_t"},
                               {"FIRN_LEFT_TYPE", "int32_t"},
                               {"FIRN_LEFT", centred_text("a", a)},
                               {"FIRN_PRODUCT", "(FIRN_SUM)(a * b)"},
                               {"FIRN_RIGHT_ZERO", b.quant.zero_point()},
                               {"FIRN_FINISH", finish.in(module)}});
  return macros;
}

/// The strides of an operand's matrices along the result's axes but the last; `row_stride` is along the rows.
Shape matrix_strides(const Shape& operand, const Shape& rows, int64_t row_stride) {
  Shape strides = ops::broadcast_strides({operand.begin(), operand.end() - 2}, {rows.begin(), rows.end() - 1});
  for (int64_t& stride : strides) stride *= operand[operand.size() - 2] * operand.back();
  strides.push_back(row_stride);
  return strides;
}

}  // namespace

std::optional<Kernel> select_matmul(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::MatMul>();
  if (op == nullptr || touches_int64(node)) return std::nullopt;
  const Type& a = node.inputs[0].type();
  const Type& b = node.inputs[1].type();
  const Type& result = node.output().type();
  const Shape rows(result.shape.begin(), result.shape.end() - 1);
  ops::LoopNest nest =
      ops::merge_axes(rows, {matrix_strides(a.shape, rows, a.shape.back()), matrix_strides(b.shape, rows, 0)});
  // The outermost loop counts the items: matrices, or the rows of a single one.
  Items items{std::exchange(nest.sizes.front(), 1), {}};
  const Shape item_strides{nest.strides[0].front(), nest.strides[1].front()};
  for (const size_t i : {0, 1}) {
    if (item_strides[i] != 0) items.streamed.push_back(i);
  }
  const Walk walk = make_walk(with_row(nest, a.shape.back()), item_strides);
  const auto define = [&a, &b, &result, op, walk](Module& module) {
    Bindings macros = matmul_macros(a, b, result, module);
    macros.insert(macros.end(), {{"FIRN_TRANSPOSED", op->transpose_b ? 1 : 0}, {"FIRN_DEPTH", walk.depth}});
    const std::string function = module.function("portable/generic/matmul.c", macros, 480);
    return fmt::format("{}({}, $in0, $in1, $out0, $count, {})", function, module.array(DType::i32, walk.table),
                       result.shape.back());
  };
  const int64_t per_mac = a.is_float() && !context.features().fpu ? 150 : context.features().registers > 8 ? 6 : 10;
  return Kernel{.name = "matmul",
                .define = define,
                .access = items,
                .write_lead = 1,
                .stack_bytes = 256,
                .cycles = per_mac * node.macs() + 30 * result.count()};
}

}  // namespace firn::codegen
