#include "host/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char** environ;
#endif

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "host/posix/failure.h"

namespace firn::host {
namespace {

constexpr int kChannelDescriptor = 3;  // in the copy

using Ends = std::array<int, 2>;

void keep_from_children(const Ends& ends) {
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
}

std::string own_program() {
#ifdef __APPLE__
  char path[PATH_MAX] = {};
  uint32_t size = sizeof path;
  _NSGetExecutablePath(path, &size);
  return path;
#else
  return "/proc/self/exe";
#endif
}

/// A process to start. Its standard streams lead nowhere, unless they are given.
class Launch {
 public:
  Launch() {
    posix_spawn_file_actions_init(&actions_);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_addopen(&actions_, stream, "/dev/null", O_RDWR, 0);
    }
  }
  ~Launch() { posix_spawn_file_actions_destroy(&actions_); }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  void give(int ours, int theirs) { posix_spawn_file_actions_adddup2(&actions_, ours, theirs); }

  /// Closes the child's end of a pipe, `ends[1]`, and if it fails, also ours.
  pid_t start(const std::vector<std::string>& command, const Ends& ends) {
    std::vector<char*> arguments;
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, arguments[0], &actions_, nullptr, arguments.data(), environ);
    close(ends[1]);
    if (failure == 0) return child;
    close(ends[0]);
    throw system_failure(failure);
  }

 private:
  posix_spawn_file_actions_t actions_{};
};

int exit_status_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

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

void send_bytes(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

bool receive_bytes(int socket, char* to, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(socket, to + done, size - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

int64_t process_id() { return getpid(); }

bool is_terminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && kind != nullptr && *kind != '\0' && std::string_view(kind) != "dumb";
}

void* load_function(const std::filesystem::path& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function;
}

bool is_installed(const std::string& program) {
  if (program.find('/') != std::string::npos) return access(program.c_str(), X_OK) == 0;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

ProcessResult run(const std::vector<std::string>& command, const std::filesystem::path& folder,
                  std::chrono::seconds timeout) {
  const bool is_path = command[0].find('/') != std::string::npos;
  if (!is_installed(is_path ? (folder / command[0]).string() : command[0])) throw system_failure(ENOENT);
  // posix_spawn cannot change the folder before glibc 2.29. The shell sees the words as arguments only.
  std::vector<std::string> in_folder = {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", absolute(folder).string()};
  in_folder.insert(in_folder.end(), command.begin(), command.end());
  Ends ends{};
  if (pipe(ends.data()) != 0) throw system_failure();
  keep_from_children(ends);
  Launch launch;
  launch.give(ends[1], STDOUT_FILENO);
  launch.give(ends[1], STDERR_FILENO);
  const pid_t child = launch.start(in_folder, ends);

  ProcessResult result;
  result.timed_out = !drain(ends[0], timeout, result.output);
  close(ends[0]);
  if (result.timed_out) kill(child, SIGKILL);
  result.status = exit_status_of(child);
  return result;
}

std::unique_ptr<Channel> Channel::to_new_copy(const std::vector<std::string>& arguments) {
  Ends ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw system_failure();
  keep_from_children(ends);
  std::vector<std::string> command = {own_program()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  Launch launch;
  launch.give(ends[1], kChannelDescriptor);
  return std::make_unique<Channel>(ends[0], launch.start(command, ends));
}

std::unique_ptr<Channel> Channel::to_parent() { return std::make_unique<Channel>(kChannelDescriptor, 0); }

Channel::~Channel() {
  close(static_cast<int>(connection_));
  if (child_ == 0) return;
  kill(static_cast<pid_t>(child_), SIGKILL);
  exit_status_of(static_cast<pid_t>(child_));
}

void Channel::send(std::string_view message) const {
  const size_t size = message.size();
  send_bytes(static_cast<int>(connection_), {reinterpret_cast<const char*>(&size), sizeof size});
  send_bytes(static_cast<int>(connection_), message);
}

std::optional<std::string> Channel::receive() const {
  size_t size = 0;
  if (!receive_bytes(static_cast<int>(connection_), reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_bytes(static_cast<int>(connection_), message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace firn::host
