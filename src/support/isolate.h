// Runs code that firn cannot vouch for in a second process, so that a crash or an endless loop becomes an error.
// That process starts this program again, since not every system can fork.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "host/process.h"

namespace firn {

/// Define each as a constant at file scope, so that the second process has it too.
struct IsolatedTask {
  using Work = std::string (*)(std::string_view request);

  IsolatedTask(const char* name, Work work, int cpu_seconds);

  const char* name;
  Work work;
  int cpu_seconds;  // for each request
};

/// A process that serves one task. It starts with the first request, and may take the memory that is then left.
class IsolatedWorker {
 public:
  explicit IsolatedWorker(const IsolatedTask& task) : task_(task) {}

  /// What the task returns, or nothing if it crashes or exceeds its limits. A Diagnostic that it throws is thrown
  /// again here, with its code, message and advice. What it prints is dropped.
  std::optional<std::string> run(std::string_view request);

 private:
  const IsolatedTask& task_;
  std::unique_ptr<host::Channel> channel_;
};

/// A program that uses an IsolatedWorker calls this first, and ends if it returns true: it was that second process.
bool serve_isolated_task(int argc, const char* const* argv);

}  // namespace firn
