// Finds the layers that lose least with 4-bit weights.
#pragma once

#include <functional>

#include "quantize/search/widen.h"

namespace firn::quantize {

/// `start`, with as few of those layers narrowed as `fits` allows. With all of them if it allows none.
Precisions narrow(const Examiner& examiner, const Candidate& start, const std::function<bool(const Precisions&)>& fits);

}  // namespace firn::quantize
