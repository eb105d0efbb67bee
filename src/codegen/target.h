// The processors that firn writes C for.
#pragma once

#include <span>
#include <string_view>

namespace firn::codegen {

/// The instruction set that a target's tuned kernels use.
enum class Isa { portable, thumb1, dsp, helium };

struct Target {
  std::string_view name;  // as given to --target
  Isa isa = Isa::portable;
};

/// All targets; the first is the default.
inline std::span<const Target> targets() {
  static constexpr Target kTargets[] = {
      {"portable", Isa::portable}, {"cortex-m0plus", Isa::thumb1}, {"cortex-m4", Isa::dsp},
      {"cortex-m7", Isa::dsp},     {"cortex-m33", Isa::dsp},       {"cortex-m55", Isa::helium},
  };
  return kTargets;
}

/// The target called `name`, or null.
inline const Target* find_target(std::string_view name) {
  for (const Target& target : targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

}  // namespace firn::codegen
