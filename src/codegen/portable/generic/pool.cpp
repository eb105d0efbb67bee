// Pools of any element type.
#include "ops/pool.h"

#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/portable/generic/accumulation.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/window.h"

namespace firn::codegen {

std::optional<Kernel> select_generic_pool(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Pool>();
  if (op == nullptr) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const ops::Geometry layer = ops::Geometry::of(input.shape, node.output().shape(), op->window);
  const int64_t cells = std::min(op->window.y.size, input.shape[1]) * std::min(op->window.x.size, input.shape[2]);
  const bool averages = op->kind == ops::Pool::Kind::average;
  Accumulation pool = accumulation_of(averages ? ops::Reduce::Kind::mean : ops::Reduce::Kind::max, input.dtype, cells);
  if (input.is_float()) {
    pool.finish = limited_float_text(averages ? "sum / (float)cells" : "sum", real_bounds(op->activation));
  } else {
    const auto [low, high] = stored_bounds(op->activation, input);
    pool.finish = fmt::format("firn_clamp((int32_t)({}), {}, {})",
                              averages ? "(sum > 0 ? sum + cells / 2 : sum - cells / 2) / cells" : "sum", low, high);
  }
  const auto define = [&node, layer, pool](Module& module) {
    const std::string function = module.function("portable/generic/pool.c", pool.macros(node, module), 420);
    Bindings fields = generic_window_fields(layer, 1);
    for (const std::string_view field : {"input_zero", "output_zero", "low", "high", "weights", "bias", "scales"}) {
      fields.emplace_back(field, 0);
    }
    return fmt::format("{}(&{}, $in0, $out0, $first, $end, $ring)", function,
                       module.object("firn_generic_layer", fields));
  };
  return Kernel{.name = "generic pool",
                .define = define,
                .access = rows_of(layer),
                .write_lead = 1,
                .stack_bytes = 208,
                .cycles = node.output().type().count() * (80 + cells * (12 + pool.combine.cycles_on(context)))};
}

}  // namespace firn::codegen
