// Which TFLM operator stands for a node.
#pragma once

#include "formats/tflite/model.h"
#include "ir/graph.h"

namespace firn::tflm {

/// Going by the operator alone: the kernel may still refuse the node's types, ranks or options.
std::optional<tflite::Builtin> builtin_for(const Node& node);

}  // namespace firn::tflm
