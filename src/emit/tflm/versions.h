// TFLM ignores operator versions, but desktop LiteRT checks them.
#pragma once

#include "formats/tflite/model.h"

namespace firn::tflm {

/// The first version of the builtin operator that has the types and options of `op`.
int32_t operator_version(const tflite::Subgraph& graph, const tflite::Operator& op);

}  // namespace firn::tflm
