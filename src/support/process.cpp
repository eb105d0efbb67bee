#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn {
namespace {

/// Reads until the writers close the pipe; false if the time ran out first.
bool drain(int pipe, std::chrono::seconds timeout, std::string& text) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + timeout;
  while (steady_clock::now() < deadline) {
    pollfd waiting{.fd = pipe, .events = POLLIN, .revents = 0};
    if (poll(&waiting, 1, 100) <= 0) continue;
    char buffer[4096];
    const ssize_t count = read(pipe, buffer, sizeof buffer);
    if (count <= 0) return true;
    text.append(buffer, count);
  }
  return false;
}

}  // namespace

bool is_installed(const std::string& program) {
  if (program.find('/') != std::string::npos) return access(program.c_str(), X_OK) == 0;
  const char* folders = std::getenv("PATH");
  return std::ranges::any_of(split(folders != nullptr ? folders : "", ':'), [&](const std::string& folder) {
    return access((Path(folder) / program).c_str(), X_OK) == 0;
  });
}

ProcessResult run_process(const std::vector<std::string>& command, const Path& folder, std::chrono::seconds timeout) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw error("cannot-run", "cannot run {}: {}", command[0], std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  ProcessResult result;
  result.timed_out = failure == 0 && !drain(ends[0], timeout, result.output);
  close(ends[0]);
  if (failure != 0) throw error("cannot-run", "cannot run {}: {}", command[0], std::strerror(failure));
  if (result.timed_out) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

}  // namespace firn
