// This process, and the ones that it starts. A call that fails throws std::system_error.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace firn::host {

int64_t process_id();

/// Whether `stream` is a terminal that understands escape sequences.
bool is_terminal(std::FILE* stream);

/// The address of a function in a shared library, which stays loaded. Throws std::runtime_error.
void* load_function(const std::filesystem::path& library, const char* name);

struct ProcessResult {
  int status = 0;  // the exit status, or 128 plus the signal's number
  bool timed_out = false;
  std::string output;  // standard output and standard error

  [[nodiscard]] bool ok() const { return status == 0; }
};

/// Whether `program` is on the PATH.
bool is_installed(const std::string& program);

/// Runs `command` in `folder`, without standard input. No shell interprets its words.
ProcessResult run(const std::vector<std::string>& command, const std::filesystem::path& folder,
                  std::chrono::seconds timeout);

/// One end of a connection between this program and a second process that runs it.
class Channel {
 public:
  /// Starts that process, with no standard streams. It is ended with the result.
  static std::unique_ptr<Channel> to_new_copy(const std::vector<std::string>& arguments);
  /// The other end, for that process.
  static std::unique_ptr<Channel> to_parent();
  Channel(intptr_t connection, intptr_t child) : connection_(connection), child_(child) {}
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Does nothing if the other end is gone.
  void send(std::string_view message) const;
  /// The next message; nothing if the other end is gone.
  [[nodiscard]] std::optional<std::string> receive() const;

 private:
  intptr_t connection_;
  intptr_t child_;  // 0 for none
};

}  // namespace firn::host
