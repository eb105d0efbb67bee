#include "package/cmsis_cores.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/text.h"

namespace firn::package {
namespace {

/// Each has the instructions of those before it.
enum class Instructions : uint8_t { thumb1, thumb2, dsp, helium };

struct Core {
  std::string_view name;  // as Dcore has it
  Instructions always;
  Instructions at_most;     // with all of its options
  std::string_view target;  // firn's, if it has one
};

using enum Instructions;
constexpr Core kCores[] = {{"Cortex-M0", thumb1, thumb1},
                           {"Cortex-M0+", thumb1, thumb1, "cortex-m0plus"},
                           {"Cortex-M1", thumb1, thumb1},
                           {"Cortex-M23", thumb1, thumb1, "cortex-m23"},
                           {"SC000", thumb1, thumb1},
                           {"ARMV8MBL", thumb1, thumb1},
                           {"Cortex-M3", thumb2, thumb2, "cortex-m3"},
                           {"SC300", thumb2, thumb2},
                           {"Cortex-M4", dsp, dsp, "cortex-m4"},
                           {"Cortex-M7", dsp, dsp, "cortex-m7"},
                           {"Cortex-M33", thumb2, dsp, "cortex-m33"},
                           {"Cortex-M35P", thumb2, dsp},
                           {"Star-MC1", thumb2, dsp},
                           {"ARMV8MML", thumb2, dsp},
                           {"Cortex-M52", dsp, helium},
                           {"Cortex-M55", dsp, helium, "cortex-m55"},
                           {"Cortex-M85", dsp, helium, "cortex-m85"},
                           {"ARMV81MML", thumb2, helium}};

}  // namespace

std::string cmsis_cores(const codegen::Target& target) {
  const auto* own = std::ranges::find(kCores, target.name, &Core::target);
  if (own == std::end(kCores)) return "";
  const Instructions needed = own->at_most;
  std::vector<std::string> lines;
  for (const Core& core : kCores) {
    if (core.at_most < needed) continue;
    // Without Helium the file falls back on plain C, but without the DSP instructions it does not compile.
    const bool may_lack_dsp = needed >= dsp && core.always < dsp;
    lines.push_back(fmt::format(R"(      <accept Dcore="{}"{}/>)", core.name, may_lack_dsp ? R"( Ddsp="DSP")" : ""));
  }
  return join(lines, "\n");
}

}  // namespace firn::package
