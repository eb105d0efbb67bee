// Runs other programs: compilers and the emulator.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "support/file.h"

namespace firn {

struct ProcessResult {
  int status = 0;  // the exit status, or 128 plus the signal's number
  bool timed_out = false;
  std::string output;  // standard output and standard error

  [[nodiscard]] bool ok() const { return status == 0; }
};

/// Whether `program` is on the PATH.
bool is_installed(const std::string& program);

/// Runs `command` in `folder`, without a shell and without standard input.
ProcessResult run_process(const std::vector<std::string>& command, const Path& folder,
                          std::chrono::seconds timeout = std::chrono::minutes(10));

}  // namespace firn
