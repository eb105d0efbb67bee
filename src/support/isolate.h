// Runs code that firn cannot vouch for in a child process, so that a crash or an endless loop becomes an error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/ceilings.h"

namespace firn {

struct IsolationLimits {
  int cpu_seconds = 10;
  int64_t memory_bytes = std::min(memory_left(), int64_t{1} << 33);  // beyond what the process already has
};

/// What `work` returns in a copy of this process, or nothing if it crashes or exceeds the limits. A Diagnostic that
/// it throws is thrown again here, with its code, message and advice. What it prints is dropped.
std::optional<std::string> run_isolated(const std::function<std::string()>& work, const IsolationLimits& limits = {});

}  // namespace firn
