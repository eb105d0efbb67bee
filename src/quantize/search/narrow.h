// Finds the layers that lose least when their constants are made smaller.
#pragma once

#include <functional>

#include "quantize/search/widen.h"

namespace firn::quantize {

/// `start`, with as few layers given 4-bit weights or a single scale as `fits` allows. With all, if it allows none.
Precisions narrow(const Examiner& examiner, const Candidate& start, const std::function<bool(const Precisions&)>& fits);

}  // namespace firn::quantize
