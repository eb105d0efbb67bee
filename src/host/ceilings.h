// Bounds on this process's memory and time.
#pragma once

#include <cstdint>
#include <string>

namespace firn::host {

/// What a block from std::malloc takes, with malloc's own header.
int64_t footprint(void* block);

/// Makes allocations fail that go `bytes` beyond what the process has now. A crash then leaves no core file.
void confine_memory(int64_t bytes);

/// After `seconds` more of CPU time, the process writes `*last_words` to standard error and ends with status 1.
/// Nothing is unwound. This replaces an earlier call; 0 seconds cancel it.
void end_after_computing(double seconds, const std::string* last_words);

/// Likewise, after seconds on the clock, and without a word.
void end_after_waiting(int seconds);

}  // namespace firn::host
