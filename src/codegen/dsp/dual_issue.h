// The Cortex-M7 starts two neighbouring instructions at once, if they use different units and neither waits for the
// other. The kernels are written in the Cortex-M4's best order, with their loads in a row; this interleaves them.
#pragma once

#include "codegen/assembler/code.h"

namespace firn::codegen::dsp {

/// Reorders the integer instructions within each straight run.
void order_for_dual_issue(Code& code);

}  // namespace firn::codegen::dsp
