// The families of kernels. Each lists its selectors in its own folder.
#pragma once

#include <span>

#include "codegen/kernel.h"

namespace firn::codegen {

/// Plain C for every operator and element type.
std::span<const Selector> generic_selectors();
/// Plain C for the int8 layers that networks spend their time in.
std::span<const Selector> int8_selectors();
/// Armv6-M: Cortex-M0+.
std::span<const Selector> thumb1_selectors();
/// Armv7E-M's DSP instructions: Cortex-M4, M7 and M33.
std::span<const Selector> dsp_selectors();
/// Armv8.1-M's vector instructions: Cortex-M55.
std::span<const Selector> helium_selectors();
/// The user's own kernels, from --ops.
std::span<const Selector> custom_selectors();

}  // namespace firn::codegen
