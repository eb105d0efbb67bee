// Thumb-2 without the DSP instructions: the Cortex-M3.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::thumb2 {

std::vector<Target> targets();

}  // namespace firn::codegen::thumb2
