// Kernels that apply a formula to each element.
#include <algorithm>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/walk.h"
#include "ops/convert.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

/// A formula of `a`, `b` and perhaps `c`.
struct Zip {
  Formula formula;
  std::vector<Type> operands;
  std::vector<Tensor> tables;  // the operands that come after the node's inputs
  bool checks_divisor = false;
};

/// For the report, where "map" or "zip" would not tell one layer from another.
std::string function_name(const Op& op) {
  if (const auto* unary = op.as<ops::Unary>()) return std::string(to_string(unary->kind));
  const auto* binary = op.as<ops::Binary>();
  return std::string(binary != nullptr ? to_string(binary->kind) : op.name());
}

bool may_divide_by_zero(const ops::Binary& op, Value divisor) {
  using enum ops::Binary::Kind;
  if (divisor.type().is_float() || divisor.type().is_quantized()) return false;
  if (op.kind != div && op.kind != floor_div && op.kind != floor_mod) return false;
  return divisor.constant() == nullptr || std::ranges::count(divisor.constant()->to_ints(), 0) > 0;
}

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

std::optional<Zip> zip_for(const Node& node) {
  std::vector<Type> types = types_of(node.inputs);
  if (const auto* op = node.op.as<ops::Binary>()) {
    return Zip{binary_formula(*op, types[0], types[1], node.output().type()),
               types,
               {},
               may_divide_by_zero(*op, node.inputs[1])};
  }
  if (node.op.as<ops::Select>() != nullptr) return Zip{{"a ? b : c"}, std::move(types)};
  if (node.op.as<ops::Convert>() != nullptr) return convert_by_axis(types[0], node.output().type());
  return std::nullopt;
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

std::optional<Kernel> select_map(const Node& node, const Context& context) {
  const std::optional<Formula> found = unary_formula(node);
  if (!found || touches_int64(node)) return std::nullopt;
  const Formula& formula = *found;
  const auto define = [formula, &node](Module& module) {
    const Bindings macros = {{"FIRN_IN", c_type(node.inputs[0].dtype())},
                             {"FIRN_OUT", c_type(node.output().dtype())},
                             {"FIRN_APPLY", formula.in(module)}};
    return module.function("portable/generic/map.c", macros, 24 + formula.code_bytes()) + "($in0, $out0, $count)";
  };
  const int64_t count = node.output().type().count();
  return Kernel{.name = "generic " + function_name(node.op),
                .define = define,
                .access = Items{count},
                .write_lead = 0,
                .stack_bytes = 48 + formula.stack_bytes(),
                .cycles = count * (5 + formula.cycles_on(context)),
                .call_cycles = 20};
}

std::optional<Kernel> select_int16_sigmoid(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::Unary>();
  if (op == nullptr || node.output().dtype() != DType::i16) return std::nullopt;
  const bool tanh = op->kind == ops::Unary::Kind::tanh;
  if (!tanh && op->kind != ops::Unary::Kind::sigmoid) return std::nullopt;
  const ops::TableScaling scaling = ops::sigmoid_table_scaling(node.inputs[0].type(), tanh);
  const auto define = [scaling, tanh](Module& module) {
    const Bindings macros = {{"FIRN_TANH", tanh ? 1 : 0},
                             {"FIRN_PRODUCT", scaling.factor < 32768 ? "int32_t" : "int64_t"}};
    const std::string function = module.function("portable/generic/sigmoid_int16.c", macros, 130);
    const std::span<const uint16_t> table = ops::sigmoid_table();
    return fmt::format("{}((const uint16_t *){}, $in0, $out0, $count, {}, {})", function,
                       module.array(DType::i16, {table.begin(), table.end()}), scaling.factor, scaling.shift);
  };
  const int64_t count = node.output().type().count();
  return Kernel{.name = function_name(node.op) + " by table",
                .define = define,
                .access = Items{count},
                .write_lead = 0,
                .stack_bytes = 96,
                .cycles = 28 * count};
}

std::optional<Kernel> select_zip(const Node& node, const Context& context) {
  const std::optional<Zip> found = zip_for(node);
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
      .cycles = result.count() * (7 + zip.formula.cycles_on(context)) + 25 * rows};
  if (!whole) {
    kernel.access = items;
    kernel.write_lead = in_step ? 0 : 1;
  }
  return kernel;
}

}  // namespace firn::codegen
