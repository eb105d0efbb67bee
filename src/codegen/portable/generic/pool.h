// The loops of pooling, for families that bring their own inner steps.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// What takes the place of plain C in pool.c: a header, the macros, and how many channels one result holds.
struct PoolLanes {
  std::string_view header;
  Bindings macros;
  int64_t count = 1;
  int64_t cell_cycles = 5;  // to take in one cell
};

/// For a Pool with at least as many channels as lanes.
Kernel pool_kernel(const Node& node, const Context& context, const PoolLanes& lanes);

/// Whether the node averages all pixels of one image, that is, all that comes before the last axis.
bool averages_all_pixels(const Node& node);

}  // namespace firn::codegen
