// The inner loops that products.cpp offers in several shapes.
#pragma once

#include "codegen/helium/tiles.h"

namespace firn::codegen::helium {

/// Two pixels by four channels, or one by four or eight.
std::optional<Kernel> integer_tile(const Layer& layer, TileShape shape, const Context& context);
/// Up to six vectors of sums. Only the last vector of the last block may be short.
std::optional<Kernel> float_tile(const Layer& layer, TileShape shape, const Context& context);

}  // namespace firn::codegen::helium
