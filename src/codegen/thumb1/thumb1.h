// Armv6-M: the Cortex-M0+.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::thumb1 {

std::vector<Target> targets();

}  // namespace firn::codegen::thumb1
