#include <numeric>

#include "codegen/portable/generic/generic.h"
#include "ops/fused_recurrent.h"

namespace firn::codegen {

std::optional<Kernel> select_svdf_memory(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::SvdfMemory>();
  if (op == nullptr) return std::nullopt;
  const auto define = [&node, op](Module& module) {
    const Value times = node.inputs[1];
    const Value memory = node.inputs[3];
    const int32_t zero = memory.quant().zero_point();
    const ops::Multiplier m = op->multiplier(times.type(), memory.type());
    std::vector<int64_t> layer = {m.mantissa, std::min(m.exponent, 31), op->result.zero_point()};
    const std::vector<int64_t> weights = times.constant()->to_ints();
    const int64_t span = op->rank * times.size(1);
    auto unit = weights.begin();
    for (const int64_t bias : node.inputs[2].constant()->to_ints()) {
      layer.push_back(bias - zero * std::accumulate(unit, unit + span, int64_t{0}));
      unit += span;
    }
    const Bindings macros = {{"FIRN_T", c_type(memory.dtype())},
                             {"FIRN_BYTES", size_of(memory.dtype())},
                             {"FIRN_RANK", op->rank},
                             {"FIRN_LENGTH", times.size(1)},
                             {"FIRN_ZERO", fmt::format("({})", zero)}};
    const std::string function = module.function("portable/generic/svdf_memory.c", macros, 300);
    return fmt::format("{}({}, $in0, $in1, $in3, $out0, $out1, {}, {})", function, module.array(DType::i32, layer),
                       memory.size(0), node.output().size(1));
  };
  return Kernel{.name = "svdf memory",
                .define = define,
                .updates_in_place = true,
                .cycles = 6 * node.macs() + 40 * node.output().type().count()};
}

}  // namespace firn::codegen
