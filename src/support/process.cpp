#include "support/process.h"

#include <system_error>

#include "support/diagnostics.h"

namespace firn {

ProcessResult run_process(const std::vector<std::string>& command, const Path& folder, std::chrono::seconds timeout) {
  try {
    return host::run(command, folder, timeout);
  } catch (const std::system_error& failure) {
    throw error("cannot-run", "cannot run {}: {}", command[0], failure.what());
  }
}

}  // namespace firn
