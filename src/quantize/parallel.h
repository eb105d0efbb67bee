#pragma once

#include <cstdint>
#include <functional>

namespace firn::quantize {

/// Calls `work` for each index below `count` on `threads` threads, or on all cores if that is 0. If some calls throw,
/// rethrows for the lowest index, as one thread would have.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work);

}  // namespace firn::quantize
