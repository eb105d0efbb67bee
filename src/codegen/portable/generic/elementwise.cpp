// The kernel for what rows.h leaves: operands that broadcast in any way, divisions that may fail, and scales by axis.
#include <algorithm>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/walk.h"
#include "ops/convert.h"

namespace firn::codegen {
namespace {

/// A formula of `a`, `b` and perhaps `c`.
struct Zip {
  Formula formula;
  std::vector<Type> operands;
  std::vector<Tensor> tables;  // the operands that come after the node's inputs
  bool checks_divisor = false;
};

/// The scales and the zero points become operands that broadcast.
std::optional<Zip> convert_by_axis(const Type& input, const Type& output) {
  const Quant& quant = input.is_float() ? output.quant : input.quant;
  if (input.is_float() == output.is_float() || !quant.per_axis()) return std::nullopt;
  Shape shape(input.rank(), 1);
  shape[quant.axis] = input.shape[quant.axis];
  const Tensor scales = Tensor::from_floats(shape, quant.scales);
  const Tensor zero_points =
      Tensor::from_ints({DType::i32, shape}, {quant.zero_points.begin(), quant.zero_points.end()});
  return Zip{
      input.is_float() ? quantize_formula("a", output.dtype, "b", "c") : dequantize_formula("a", input.dtype, "b", "c"),
      {input, scales.type(), zero_points.type()},
      {scales, zero_points}};
}

std::optional<Zip> zip_for(const Node& node, const Context& context) {
  std::vector<Type> types = types_of(node.inputs);
  if (node.op.as<ops::Convert>() != nullptr) return convert_by_axis(types[0], node.output().type());
  if (node.op.is_composite() || node.op.traits().reach != Reach::broadcast) return std::nullopt;
  std::vector<Term> operands;
  for (const Type& type : types) operands.push_back(Term::of({static_cast<char>('a' + operands.size())}, type.dtype));
  const std::optional<Formula> formula = element_formula(node, operands, context);
  if (!formula) return std::nullopt;
  return Zip{*formula, std::move(types), {}, may_divide_by_zero(node)};
}

/// The outermost loop counts the items. If it is the only one, the walk has no depth.
Walk walk_of_item(ops::LoopNest nest) {
  Shape item_strides;
  for (Shape& strides : nest.strides) {
    item_strides.push_back(strides.front());
    strides.erase(strides.begin());
  }
  nest.sizes.erase(nest.sizes.begin());
  return nest.sizes.empty() ? Walk{.steps = item_strides} : make_walk(nest, item_strides);
}

std::string define_zip(const Zip& zip, const Walk& walk, DType result, std::string_view count, Module& module) {
  static constexpr std::string_view kTypes[] = {"FIRN_A", "FIRN_B", "FIRN_C"};
  static constexpr std::string_view kSteps[] = {"FIRN_A_STEP", "FIRN_B_STEP", "FIRN_C_STEP"};
  Bindings macros = {{"FIRN_OUT", c_type(result)},
                     {"FIRN_INPUTS", zip.operands.size()},
                     {"FIRN_APPLY", zip.formula.in(module)},
                     {"FIRN_UNDEFINED", zip.checks_divisor ? "b == 0" : "0"},
                     {"FIRN_DEPTH", walk.depth}};
  const size_t inputs = zip.operands.size() - zip.tables.size();
  std::string arguments;
  for (size_t i = 0; i < zip.operands.size(); ++i) {
    macros.emplace_back(kTypes[i], c_type(zip.operands[i].dtype));
    macros.emplace_back(kSteps[i], walk.steps[i]);
    arguments += (i < inputs ? fmt::format("$in{}", i) : module.array(zip.tables[i - inputs])) + ", ";
  }
  if (walk.depth > 0) arguments += module.array(DType::i32, walk.table) + ", ";
  const int64_t bytes = (walk.depth > 0 ? 130 : 40) + zip.formula.code_bytes();
  return fmt::format("{}({}$out0, {})", module.function("portable/generic/zip.c", macros, bytes), arguments, count);
}

}  // namespace

std::optional<Kernel> select_zip(const Node& node, const Context& context) {
  const std::optional<Zip> found = zip_for(node, context);
  if (!found || touches_int64(node)) return std::nullopt;
  const Zip& zip = *found;
  const Type& result = node.output().type();
  std::vector<Shape> strides;
  for (const Type& operand : zip.operands) strides.push_back(ops::broadcast_strides(operand.shape, result.shape));
  const ops::LoopNest nest = ops::merge_axes(result.shape, strides);
  const Walk walk = walk_of_item(nest);

  Items items{nest.sizes.front(), {}};
  bool in_step = true;  // whether each element is written over its own inputs at most
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (nest.strides[i].front() == 0) continue;
    items.streamed.push_back(i);
    in_step &= walk.depth == 0 || (zip.operands[i].count() == result.count() && zip.operands[i].dtype == result.dtype);
  }
  const int64_t rows = walk.depth > 0 ? result.count() / walk.length() : 1;
  // Tables are not among the node's inputs, so nothing would advance them between calls.
  const bool whole = !zip.tables.empty();
  const std::string count = whole ? std::to_string(items.count) : "$count";
  Kernel kernel{
      .name = "generic " + function_name(node.op),
      .define = [=, dtype = result.dtype](Module& module) { return define_zip(zip, walk, dtype, count, module); },
      .stack_bytes = 80 + 4 * walk.depth + zip.formula.stack_bytes(),
      .can_fail = zip.checks_divisor,
      .cycles = result.count() * (9 + zip.formula.cycles_on(context)) + 25 * rows};
  if (!whole) {
    kernel.access = items;
    kernel.write_lead = in_step ? 0 : 1;
  }
  return kernel;
}

}  // namespace firn::codegen
