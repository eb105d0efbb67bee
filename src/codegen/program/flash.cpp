// The figures are fitted to builds by GCC 12 at -O2, with newlib-nano. Selectors size their kernels for a Cortex-M4.
#include "codegen/program/flash.h"

#include <algorithm>

namespace firn::codegen {
namespace {

struct CodeDensity {
  int64_t percent;      // the size of compiled C, against the Cortex-M4's
  int64_t call_bytes;   // for each call in the invocation
  int64_t basic_bytes;  // division, long multiplication and memset, where a library must supply them
  int64_t float_bytes;  // likewise for float arithmetic
};

CodeDensity density_of(Isa isa) {
  if (isa == Isa::thumb1) return {135, 32, 560, 3000};
  return {isa == Isa::helium ? 90 : 100, 24, 0, 0};
}

bool computes_in_float(const Action& action) {
  const auto is_float = [](const Operand& operand) { return operand.dtype == DType::f32; };
  return action.node != nullptr &&
         (std::ranges::any_of(action.inputs, is_float) || std::ranges::any_of(action.outputs, is_float));
}

}  // namespace

int64_t estimate_flash_bytes(const Actions& actions, const Module& module, Isa isa) {
  constexpr int64_t kAccessorBytes = 12;
  const CodeDensity density = density_of(isa);
  const int64_t accessors = 2 + std::ssize(actions.inputs) + std::ssize(actions.outputs);
  return module.data_bytes() + module.assembly_bytes() + module.compiled_bytes() * density.percent / 100 +
         density.call_bytes * std::ssize(actions.actions) + kAccessorBytes * accessors + density.basic_bytes +
         (std::ranges::any_of(actions.actions, computes_in_float) ? density.float_bytes : 0);
}

}  // namespace firn::codegen
