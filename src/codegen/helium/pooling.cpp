// Vector forms of pools and tables.
#include "codegen/helium/helium.h"
#include "codegen/portable/int8/int8.h"
#include "ops/pool.h"

namespace firn::codegen::helium {
namespace {

/// With codegen/helium/pooling.c.h.
Bindings helium_pool_macros(bool averages) {
  if (averages) {
    return {{"FIRN_LANES", 4},
            {"FIRN_RESULT", "firn_int32x4"},
            {"FIRN_START", "((firn_int32x4){0, 0, 0, 0})"},
            {"FIRN_TAKE", "firn_mve_add_cell(result, cell)"},
            {"FIRN_STORE",
             "for (int32_t i = 0; i < firn_min(4, last - (output)); ++i) (output)[i] = "
             "(int8_t)firn_clamp(FIRN_SELF_AVERAGE((result)[i], cells), low, high)"}};
  }
  return {{"FIRN_LANES", 16},
          {"FIRN_RESULT", "firn_int8x16"},
          {"FIRN_START", "firn_mve_repeat(low)"},
          {"FIRN_TAKE", "firn_mve_max(result, cell)"},
          {"FIRN_STORE", "firn_mve_store_limited(output, result, high, last - (output))"}};
}

}  // namespace

std::optional<Kernel> select_pool(const Node& node, const Context& /*context*/) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr) return std::nullopt;
  const bool averages = pool->kind == ops::Pool::Kind::average;
  return int8_pool_kernel(node, {"helium/pooling.c.h", helium_pool_macros(averages), averages ? 4 : 16});
}

std::optional<Kernel> select_global_pool(const Node& node, const Context& /*context*/) {
  return int8_global_pool_kernel(node, {"helium/pooling.c.h", {{"FIRN_ADD_PIXELS", "firn_mve_add_pixels"}}, 4});
}

std::optional<Kernel> select_table(const Node& node, const Context& /*context*/) {
  const std::optional<ByteTable> table = ByteTable::of(node);
  if (!table || size_of(table->entries.dtype()) != 1) return std::nullopt;
  const auto lookup = [](Module& module) { return module.function("helium/lookup.c", {}, 28); };
  return table->kernel(node, lookup, 2 * node.output().type().count());
}

}  // namespace firn::codegen::helium
