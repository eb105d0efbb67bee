// The one list of instruction sets.
#include "codegen/target.h"

#include <algorithm>

#include "codegen/dsp/dsp.h"
#include "codegen/helium/helium.h"
#include "codegen/riscv/riscv.h"
#include "codegen/thumb1/thumb1.h"
#include "codegen/thumb2/thumb2.h"

namespace firn::codegen {

std::span<const Target> targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> list = {{.name = "portable", .features = {.pointer_bytes = 8}}};
    for (const std::vector<Target>& more :
         {thumb1::targets(), thumb2::targets(), dsp::targets(), helium::targets(), riscv::targets()}) {
      list.insert(list.end(), more.begin(), more.end());
    }
    return list;
  }();
  return all;
}

const Target* find_target(std::string_view name) {
  const auto found = std::ranges::find(targets(), name, &Target::name);
  return found != targets().end() ? &*found : nullptr;
}

}  // namespace firn::codegen
