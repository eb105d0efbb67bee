// Max pooling of four int8 channels in a word.
#include "ops/pool.h"
#include "codegen/dsp/dsp.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen::dsp {

std::optional<Kernel> select_max_pool(const Node& node, const Context& /*context*/) {
  const auto* pool = node.op.as<ops::Pool>();
  const Type& result = node.output().type();
  if (pool == nullptr || pool->kind != ops::Pool::Kind::max || result.dtype != DType::i8 || !result.is_quantized() ||
      result.shape.back() % 4 != 0 || ops::stored_bounds(pool->activation, result).second != INT8_MAX) {
    return std::nullopt;
  }
  return int8_pool_kernel(node, {"dsp/lanes.c.h",
                                 {{"FIRN_LANES", 4},
                                  {"FIRN_START", "firn_lanes_repeat(low)"},
                                  {"FIRN_TAKE", "firn_lanes_max(result, cell)"},
                                  {"FIRN_STORE", "memcpy(output, &(result), 4)"}},
                                 4});
}

}  // namespace firn::codegen::dsp
