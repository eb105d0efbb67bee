// The loops over rows, pixels and channels that all families share. A family brings the inner kernel.
#pragma once

#include "codegen/drivers/tile_constants.h"

namespace firn::codegen {

Rows rows_of(const ops::Geometry& geometry);
/// The macros that give a driver such as conv.c the layer's shape. Channels count bytes.
Bindings conv_macros(const Product& layer, int64_t unrolled_rows);
/// Adds a firn_window (window.c.h) and returns its name.
std::string define_window(Module& module, const ops::Geometry& geometry, int32_t input_zero);

/// What a family tells the drivers that all families share.
struct InnerKernel {
  std::string name;
  int64_t cycles = 0;
  /// Adds the layer's constants and returns their name, and adds the family's bindings to the driver's macros.
  std::function<std::string(Module& module, const Product& layer, Bindings& macros)> define;
  int64_t inlined_code_bytes = 0;  // that its bindings add to a dense driver
};

/// Through conv.c, for `tile` pixels at a time.
Kernel conv_kernel(Product layer, InnerKernel inner, int64_t tile, int64_t scratch_bytes);
/// Through depthwise.c.
Kernel depthwise_kernel(Product layer, InnerKernel inner, const Features& features);
/// Through dense.c, for `block` channels and multiples of `grain` inputs at a time.
Kernel dense_kernel(Product layer, InnerKernel inner, int64_t block, int64_t grain);

}  // namespace firn::codegen
