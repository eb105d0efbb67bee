// The constants of an int8 layer for drivers/dense.c and the kernels in plain C.
#pragma once

#include "codegen/kernel.h"
#include "plan/allocator.h"

namespace firn::codegen {

using plan::round_up;

/// A byte for each weight, or with 4 bits two to a byte, as firn_nibble() reads them.
std::string narrow_weights(const std::vector<int64_t>& weights, int bits);

/// The layer's weights as a firn_tile_layer (codegen/portable/int8/tile.c.h) wants them, `block` channels together.
struct TileConstants {
  std::string weights;
  std::vector<int64_t> biases;
  int64_t depth = 0;
  int64_t channels = 0;

  /// `groups` is the layer's, or 1 to run a depthwise layer's channels together. The depth is filled up to a
  /// multiple of `grain`. 4 `bits` need an even block.
  static TileConstants interleaved(const Product& layer, int64_t block, int64_t groups, int64_t grain = 1,
                                   int bits = 8);
  /// Adds the firn_tile_layer and returns its name.
  std::string define(Module& module, const Product& layer) const;
};

}  // namespace firn::codegen
