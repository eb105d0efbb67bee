// Max pooling of four int8 channels in a word.
#include "ops/pool.h"
#include "codegen/dsp/dsp.h"
#include "codegen/portable/generic/pool.h"

namespace firn::codegen::dsp {

std::optional<Kernel> select_max_pool(const Node& node, const Context& context) {
  const auto* pool = node.op.as<ops::Pool>();
  const Type& result = node.output().type();
  if (pool == nullptr || pool->kind != ops::Pool::Kind::max || result.dtype != DType::i8 || !result.is_quantized() ||
      result.shape.back() < 4 || ops::stored_bounds(pool->activation, result).second != INT8_MAX) {
    return std::nullopt;
  }
  const Bindings macros = {
      {"FIRN_START", fmt::format("firn_lanes_repeat({})", ops::stored_bounds(pool->activation, result).first)},
      {"FIRN_TAKE", "firn_lanes_max(sum, cell)"},
      {"FIRN_STORE", "memcpy(output, &(sum), 4)"}};
  return pool_kernel(node, context, {"dsp/lanes.c.h", macros, 4, 4});
}

}  // namespace firn::codegen::dsp
