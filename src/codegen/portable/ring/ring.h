#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// For ops::RingPush and ops::RingRead.
std::optional<Kernel> select_ring(const Node& node, const Context& context);

}  // namespace firn::codegen
