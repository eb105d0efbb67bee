// Any function from bytes to bytes, as a table that the stored byte indexes.
#include <cmath>

#include "codegen/helium/helium.h"
#include "codegen/helium/mve.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen::helium {

std::optional<Kernel> select_table(const Node& node, const Context& context) {
  const std::optional<ByteTable> table = ByteTable::of(node);
  const auto count = static_cast<double>(node.output().type().count());
  if (!table || size_of(table->entries.dtype()) != 1 || count == 0) return std::nullopt;
  Mve a("lookup", context);
  const Reg entries = a.argument("const void *table");
  const Reg input = a.argument("const void *input");
  const Reg output = a.argument("void *output");
  a.for_lanes(a.argument("int32_t count"), {}, std::ceil(count / kVectorBytes), [&] {
    const Regs bytes = a.vectors("", 2);
    a.load(bytes[0], {}, then_step(input, kVectorBytes));
    a.load(bytes[1], {}, gathered(entries, bytes[0]));
    a.store(bytes[1], {}, then_step(output, kVectorBytes));
  });
  const Code code = *a.finish();
  Kernel kernel =
      table->kernel(node, [code](Module& module) { return module.function(code); }, std::llround(code.cycles));
  kernel.name = "helium table";
  kernel.stack_bytes = code.stack_bytes;
  return kernel;
}

}  // namespace firn::codegen::helium
