// Vector forms of pools and tables.
#include "codegen/helium/helium.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen::helium {

std::optional<Kernel> select_table(const Node& node, const Context& /*context*/) {
  const std::optional<ByteTable> table = ByteTable::of(node);
  if (!table || size_of(table->entries.dtype()) != 1) return std::nullopt;
  const auto lookup = [](Module& module) { return module.function("helium/lookup.c", {}, 28); };
  return table->kernel(node, lookup, 2 * node.output().type().count());
}

}  // namespace firn::codegen::helium
