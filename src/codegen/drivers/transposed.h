// A transposed convolution as the ordinary convolutions that it interleaves, so that no inserted zero is multiplied.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// `choose` gives the kernel for one phase, whose form is conv. Nothing if it has none.
std::optional<Kernel> transposed_kernel(const Product& layer,
                                        const std::function<std::optional<Kernel>(const Product&)>& choose);

}  // namespace firn::codegen
