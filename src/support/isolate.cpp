#include "support/isolate.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <vector>

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn {
namespace {

// The child's last byte says what the others are.
constexpr char kEndsResult = 'R';
constexpr char kEndsDiagnostic = 'D';

void lower_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  setrlimit(resource, &limit);  // fails only where the limit is lower already
}

void confine(const IsolationLimits& limits) {
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_CPU, limits.cpu_seconds);
  if (int64_t pages = 0; std::ifstream("/proc/self/statm") >> pages) {
    lower_limit(RLIMIT_AS, pages * sysconf(_SC_PAGESIZE) + limits.memory_bytes);
  }
  // For a child that waits instead of computing; generous, because the machine may be busy.
  std::signal(SIGALRM, SIG_DFL);
  alarm(30 * limits.cpu_seconds);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
}

[[noreturn]] void serve_parent(const std::function<std::string()>& work, int pipe) {
  std::string answer;
  try {
    answer = work() + kEndsResult;
  } catch (const Diagnostic& problem) {
    answer = problem.code + '\n' + printable(problem.message) + '\n' + printable(problem.advice) + kEndsDiagnostic;
  } catch (...) {
    _exit(1);
  }
  for (std::string_view rest = answer; !rest.empty();) {
    const ssize_t count = write(pipe, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) rest.remove_prefix(count);
  }
  _exit(0);
}

std::string read_to_end(int pipe) {
  std::string bytes;
  std::vector<char> buffer(size_t{1} << 16);
  while (true) {
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return bytes;
    if (count > 0) bytes.append(buffer.data(), count);
  }
}

Diagnostic cannot_fork() { return error("cannot-run", "cannot start a process: {}", std::strerror(errno)); }

}  // namespace

std::optional<std::string> run_isolated(const std::function<std::string()>& work, const IsolationLimits& limits) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw cannot_fork();
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    confine(limits);
    serve_parent(work, ends[1]);
  }
  close(ends[1]);
  std::string answer = read_to_end(ends[0]);
  close(ends[0]);
  if (child < 0) throw cannot_fork();
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0 || answer.empty()) return std::nullopt;

  const char kind = answer.back();
  answer.pop_back();
  if (kind == kEndsResult) return answer;
  std::vector<std::string> lines = split(answer, '\n');
  lines.resize(3);
  throw Diagnostic(Severity::error, lines[0], lines[1]).help(lines[2]);
}

}  // namespace firn
