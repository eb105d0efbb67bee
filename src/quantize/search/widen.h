// Finds the cheapest places to widen so that a model meets its goal.
#pragma once

#include "quantize/search/examiner.h"

namespace firn::quantize {

/// What to spend least of. Beside cycles a byte counts as one, or a chip with an FPU would get float weights for free.
enum class Thrift : uint8_t { cycles, bytes };

/// Gives `start` if that is accurate. Where pinned places put the goal out of reach, widens only what matters beside
/// their noise.
Candidate widen(const Examiner& examiner, const Candidate& start, Thrift thrift);

}  // namespace firn::quantize
