#pragma once

#include <string>

#include "codegen/target.h"

namespace firn::package {

/// The `<accept>` elements of a CMSIS condition: the cores that run the target's kernels. Empty for any core.
std::string cmsis_cores(const codegen::Target& target);

}  // namespace firn::package
