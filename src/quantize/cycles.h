// What a node or a graph costs on the device.
#pragma once

#include "quantize/quantize.h"

namespace firn::quantize {

/// The device's estimate, or a rough one where it has none.
int64_t cycles_of(const Node& node, const Device& device);
int64_t cycles_of(const Graph& graph, const Device& device);

}  // namespace firn::quantize
