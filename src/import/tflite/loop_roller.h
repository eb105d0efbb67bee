// Turns a WHILE of fixed length into an IR Loop.
#pragma once

#include "import/tflite/subgraph.h"

namespace firn::tflite {

/// The loop's results, or nothing if it does not have the form of a Loop. `depth` is that of its subgraphs.
std::optional<Slots> rolled_loop(ImportContext& context, Builder& b, const Operator& op, const Slots& operands,
                                 int64_t depth);

}  // namespace firn::tflite
