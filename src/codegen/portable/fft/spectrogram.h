#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// A real FFT and a sparse filter bank: in float, or from int16 samples in fixed point where there is no FPU.
std::optional<Kernel> select_spectrogram(const Node& node, const Context& context);

}  // namespace firn::codegen
