// The loops over rows, pixels and channels that all int8 families share. A family brings the inner kernel.
#pragma once

#include "codegen/portable/int8/weighted_layer.h"

namespace firn::codegen {

/// What a family tells the drivers that all families share.
struct InnerKernel {
  std::string name;
  int64_t cycles = 0;
  /// Adds the layer's constants and returns their name, and adds the family's bindings to the driver's macros.
  std::function<std::string(Module& module, const WeightedLayer& layer, Bindings& macros)> define;
  int64_t inlined_code_bytes = 0;  // that its bindings add to a dense driver
};

/// Through codegen/portable/int8/conv.c, for `tile` pixels at a time.
Kernel conv_kernel(WeightedLayer layer, InnerKernel inner, int64_t tile, int64_t scratch_bytes);
/// Through codegen/portable/int8/depthwise.c.
Kernel depthwise_kernel(WeightedLayer layer, InnerKernel inner, Isa isa);
/// Through codegen/portable/int8/dense.c, for `block` channels and multiples of `grain` inputs at a time.
Kernel dense_kernel(WeightedLayer layer, InnerKernel inner, int64_t block, int64_t grain);

}  // namespace firn::codegen
