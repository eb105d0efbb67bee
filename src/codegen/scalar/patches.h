// The functions that lay out input pixels as the patches of a tile.
#pragma once

#include "codegen/scalar/tile.h"

namespace firn::codegen::scalar {

/// `void pack(patches, input, bytes, pixels)`, for pixels of so many bytes that lie back to back.
std::optional<Code> pixel_packer(const Product& layer, const Tile& tile, const Context& context);

/// `void gather(patches, segment)`, for some columns of the windows, in all their rows: see conv.c. Its cycles are
/// those for runs of `run` elements.
std::optional<Code> window_packer(const Product& layer, const Tile& tile, int64_t run, const Context& context);

}  // namespace firn::codegen::scalar
