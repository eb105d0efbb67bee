// Kernels that combine the elements along axes.
#include <algorithm>

#include "codegen/portable/generic/accumulation.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/pool.h"
#include "codegen/portable/generic/walk.h"
#include "ops/composite/top_k.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

Kernel walking_reduce_kernel(const Node& node, const ops::Reduce& op, const Accumulation& accumulation) {
  const Shape& in = node.inputs[0].shape();
  const Shape strides = strides_of(in);
  const int64_t leading = op.axes.empty() ? std::ssize(in) : op.axes.front();
  const int64_t items = count_before(in, leading);
  Shape kept = node.output().shape();
  std::fill_n(kept.begin(), leading, 1);
  Shape reduced(in.size(), 1);
  for (const int64_t axis : op.axes) reduced[axis] = in[axis];
  const Walk results = make_walk(with_row(ops::merge_axes(kept, {strides}), 1), {element_count(in) / items});
  const Walk terms = make_walk(ops::merge_axes(reduced, {strides}), {0});
  const auto define = [&node, accumulation, results, terms](Module& module) {
    Bindings macros = accumulation.macros(node, module);
    macros.insert(macros.end(), {{"FIRN_KEPT_DEPTH", results.depth}, {"FIRN_REDUCED_DEPTH", terms.depth}});
    const std::string function = module.function("portable/generic/reduce.c", macros, 200);
    const std::string kept_walk = module.array(DType::i32, results.table);
    return fmt::format("{}({}, {}, $in0, $out0, $count, {})", function, kept_walk,
                       module.array(DType::i32, terms.table), terms.steps[0]);
  };
  return {.name = "reduce", .define = define, .access = Items{items}, .write_lead = 1};
}

}  // namespace

Kernel fold_kernel(const Node& node, const Accumulation& accumulation, const Context& context) {
  const int64_t width = node.output().type().count();
  const int64_t count = node.inputs[0].type().count() / width;
  int64_t block = 4;
  while (width % block != 0) --block;
  const auto define = [&node, accumulation, width, block, count](Module& module) {
    Bindings macros = accumulation.macros(node, module);
    macros.insert(macros.end(), {{"FIRN_WIDTH", width}, {"FIRN_BLOCK", block}, {"FIRN_COUNT", count}});
    return fmt::format("{}($in0, $out0, ({} *)$scratch, $first, $end)",
                       module.function("portable/generic/fold.c", macros, 200), c_type(accumulation.sum));
  };
  const int64_t element_cycles = 1 + accumulation.combine.cycles_on(context) + 6 / block;
  return {.name = "fold",
          .define = define,
          .access = Fold{count},
          .write_lead = 0,
          .scratch_bytes = width * size_of(accumulation.sum),
          .stack_bytes = 48 + accumulation.combine.stack_bytes(),
          .cycles = width * (count * element_cycles + 24),
          .call_cycles = 60 + 6 * width};
}

Bindings Accumulation::macros(const Node& node, Module& module) const {
  return {{"FIRN_IN", c_type(node.inputs[0].dtype())},
          {"FIRN_OUT", c_type(node.output().dtype())},
          {"FIRN_SUM", c_type(sum)},
          {"FIRN_START", start},
          {"FIRN_COMBINE", combine.in(module)},
          {"FIRN_FINISH", finish}};
}

Accumulation accumulation_of(ops::Reduce::Kind kind, DType dtype, int64_t count, std::string_view sum,
                             std::string_view x) {
  const bool real = dtype == DType::f32;
  const auto of = [&](std::string start, std::string_view combine) {
    const Formula step{fmt::format(fmt::runtime(combine), sum, x), real ? Helpers::floats : Helpers::integers, 1};
    return Accumulation{real ? DType::f32 : DType::i32, std::move(start), step, std::string(sum)};
  };
  using Kind = ops::Reduce::Kind;
  if (kind == Kind::max) return real ? of("-INFINITY", "{1} > {0} ? {1} : {0}") : of("INT32_MIN", "firn_max({}, {})");
  if (kind == Kind::min) return real ? of("INFINITY", "{1} < {0} ? {1} : {0}") : of("INT32_MAX", "firn_min({}, {})");
  if (kind == Kind::product) return of("1", real ? "{} * {}" : "firn_times({}, {})");
  const bool wide = kind == Kind::mean && !real && count >= INT32_MAX / (range_of(dtype).second + 2);
  Accumulation total = of("0", real || wide ? "{} + {}" : "firn_plus({}, {})");
  if (wide) total.sum = DType::i64;
  return total;
}

Accumulation reduction_of(const Node& node, std::string_view sum, std::string_view x) {
  const ops::Reduce& op = *node.op.as<ops::Reduce>();
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  const int64_t count = input.count() / output.count();
  if (input.is_quantized() && op.rescales()) {
    Accumulation total = accumulation_of(ops::Reduce::Kind::sum, input.dtype, count, sum, x);
    total.start = std::to_string(static_cast<int32_t>(-count * input.quant.zero_point()));
    const int64_t most = count * centred(Term::of("", input.dtype), input).magnitude();
    const Term all = most <= INT32_MAX ? Term{std::string(sum), -most, most} : Term{std::string(sum)};
    total.finish = stored(all, ops::reduce_multiplier(op.kind, input, output, count), output).value();
    return total;
  }
  Accumulation result = accumulation_of(op.kind, input.dtype, count, sum, x);
  if (op.kind == ops::Reduce::Kind::mean) {
    result.finish += " / " + (input.is_float() ? Text(static_cast<float>(count)) : Text(count)).text;
  }
  return result;
}

std::optional<Kernel> select_reduce(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Reduce>();
  if (op == nullptr || touches_int64(node) || node.inputs[0].type().count() == 0) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  const Accumulation accumulation = reduction_of(node);
  const bool leads = !op->axes.empty() && count_before(output.shape, op->axes.back()) == 1;
  // Folding saves memory only if the input is much larger than the sums.
  const bool shrinks = input.bytes() >= 4 * size_of(accumulation.sum) * output.count();
  if ((leads && shrinks) || averages_all_pixels(node)) return fold_kernel(node, accumulation, context);
  Kernel kernel = walking_reduce_kernel(node, *op, accumulation);
  kernel.stack_bytes = 160 + accumulation.combine.stack_bytes();
  kernel.cycles = input.count() * (6 + accumulation.combine.cycles_on(context)) + 60 * output.count();
  return kernel;
}

std::optional<Kernel> select_arg_reduce(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::ArgReduce>();
  if (op == nullptr) return std::nullopt;
  const ops::AroundAxis parts = ops::around_axis(node.inputs[0].shape(), op->axis);
  const auto define = [&node, op, parts](Module& module) {
    const Bindings macros = {{"FIRN_TYPE", c_type(node.inputs[0].dtype())}, {"FIRN_GREATEST", op->greatest ? 1 : 0}};
    return fmt::format("{}($in0, $out0, $count, {}, {})", module.function("portable/generic/arg_reduce.c", macros, 100),
                       parts.size, parts.inner);
  };
  return Kernel{.name = "arg reduce",
                .define = define,
                .access = Items{parts.outer},
                .write_lead = 1,
                .cycles = 10 * node.inputs[0].type().count()};
}

std::optional<Kernel> select_top_k(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::TopK>();
  if (op == nullptr) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const auto define = [&input, op](Module& module) {
    const std::string key = op->greatest ? "x" : "-x";
    const Bindings macros = {
        {"FIRN_TYPE", c_type(input.dtype)},
        {"FIRN_RANKED", input.is_float() ? "float" : "int32_t"},
        {"FIRN_RANK", input.is_float() ? fmt::format("{0} > -3.40282347e38f ? {0} : -3.40282347e38f", key) : key}};
    return fmt::format("{}($in0, $out0, $count, {}, {})", module.function("portable/generic/top_k.c", macros, 180),
                       input.shape.back(), op->k);
  };
  return Kernel{.name = "top k",
                .define = define,
                .access = Items{input.count() / input.shape.back()},
                .write_lead = 1,
                .cycles = 14 * input.count() + 20 * op->k * node.output().type().count()};
}

std::optional<Kernel> select_cumsum(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::CumSum>();
  if (op == nullptr || touches_int64(node)) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const ops::AroundAxis parts = ops::around_axis(input.shape, op->axis);
  Accumulation accumulation = accumulation_of(ops::Reduce::Kind::sum, input.dtype, parts.size);
  if (input.is_quantized()) {
    const ops::SumScaling scaling = ops::sum_scaling(input, input, node.output().type(), false);
    accumulation.start = std::to_string(-input.quant.zero_point());  // as in TFLM
    accumulation.combine.text = fmt::format("firn_plus(sum, {})", centred_text("x", input));
    const std::string widened = fmt::format("firn_times(sum, {})", 1 << (scaling.shift - 1));
    accumulation.finish = stored_text(rescaled_text(widened, scaling.result), node.output().type());
  }
  const auto define = [&node, op, parts, accumulation](Module& module) {
    Bindings macros = accumulation.macros(node, module);
    macros.insert(macros.end(), {{"FIRN_EXCLUSIVE", op->exclusive ? 1 : 0}, {"FIRN_REVERSE", op->reverse ? 1 : 0}});
    return fmt::format("{}($in0, $out0, $count, {}, {})", module.function("portable/generic/cumsum.c", macros, 130),
                       parts.size, parts.inner);
  };
  return Kernel{.name = "cumsum",
                .define = define,
                .access = Items{parts.outer},
                .write_lead = 1,
                .cycles = input.count() * (12 + accumulation.combine.cycles_on(context))};
}

}  // namespace firn::codegen
