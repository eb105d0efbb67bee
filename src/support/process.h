// Runs other programs: compilers and the emulator.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "host/process.h"
#include "support/file.h"

namespace firn {

using host::is_installed;
using host::ProcessResult;

/// Runs `command` in `folder`, without a shell and without standard input.
ProcessResult run_process(const std::vector<std::string>& command, const Path& folder,
                          std::chrono::seconds timeout = std::chrono::minutes(10));

}  // namespace firn
