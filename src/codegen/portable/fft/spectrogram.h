#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// A real FFT and a sparse filter bank: in fixed point if quantized, or from int16 samples without an FPU.
std::optional<Kernel> select_spectrogram(const Node& node, const Context& context);

}  // namespace firn::codegen
