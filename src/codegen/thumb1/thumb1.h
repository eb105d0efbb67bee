// Armv6-M and Armv8-M Baseline: the Cortex-M0+ and M23.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::thumb1 {

std::vector<Target> targets();

}  // namespace firn::codegen::thumb1
