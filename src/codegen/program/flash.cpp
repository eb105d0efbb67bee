// The figures are fitted to builds by GCC 12 at -O2, with newlib-nano. Selectors size their kernels for a Cortex-M4.
#include "codegen/program/flash.h"

#include <algorithm>

namespace firn::codegen {
namespace {

bool computes_in_float(const Action& action) {
  const auto is_float = [](const Operand& operand) { return operand.dtype == DType::f32; };
  return action.node != nullptr &&
         (std::ranges::any_of(action.inputs, is_float) || std::ranges::any_of(action.outputs, is_float));
}

}  // namespace

int64_t estimate_flash_bytes(const Actions& actions, const Module& module, const Features& features) {
  constexpr int64_t kAccessorBytes = 12;
  constexpr int64_t kDivisionBytes = 560;  // with long multiplication, where a library must supply them
  constexpr int64_t kSoftFloatBytes = 3000;
  // With few registers, compiled code spills.
  const bool spills = features.registers <= 8;
  const int64_t accessors = 2 + std::ssize(actions.inputs) + std::ssize(actions.outputs);
  return module.data_bytes() + module.assembly_bytes() + module.compiled_bytes() * (spills ? 135 : 100) / 100 +
         (spills ? 32 : 24) * std::ssize(actions.actions) + kAccessorBytes * accessors +
         (features.divides ? 0 : kDivisionBytes) +
         (!features.fpu && std::ranges::any_of(actions.actions, computes_in_float) ? kSoftFloatBytes : 0);
}

}  // namespace firn::codegen
