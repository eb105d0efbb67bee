#pragma once

#include "codegen/program/actions.h"

namespace firn::codegen {

/// The linked size of the code and constants, with the library functions that they need.
int64_t estimate_flash_bytes(const Actions& actions, const Module& module, const Features& features);

}  // namespace firn::codegen
