#include "host/process.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <thread>

#include "host/windows/handle.h"

namespace firn::host {
namespace {

constexpr size_t kLongestPath = 32768;
constexpr size_t kMostAtOnce = 1 << 20;  // bytes, through a pipe

// The same bytes as on other systems, which consoles show as well.
[[maybe_unused]] const bool kWritesLineFeeds = _setmode(1, _O_BINARY) != -1 && _setmode(2, _O_BINARY) != -1;

/// So that the C runtime reads it back as one argument: backslashes count double before a quote.
std::string quoted_argument(const std::string& word) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + "\"";
}

/// Our end of a pipe that goes both ways, and the end for a child to inherit.
std::pair<Handle, Handle> two_way_pipe() {
  static int count = 0;
  const std::string name = R"(\\.\pipe\firn-)" + std::to_string(process_id()) + "-" + std::to_string(++count);
  Handle ours(CreateNamedPipeA(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                               PIPE_REJECT_REMOTE_CLIENTS, 1, 1 << 16, 1 << 16, 0, nullptr));
  if (ours.get() == INVALID_HANDLE_VALUE) throw windows_failure();
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  Handle theirs(CreateFileA(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, nullptr));
  if (theirs.get() == INVALID_HANDLE_VALUE) throw windows_failure();
  return {std::move(ours), std::move(theirs)};
}

Handle start(const std::vector<std::string>& command, const char* folder, HANDLE input, HANDLE output) {
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + quoted_argument(word);
  STARTUPINFOA streams{};
  streams.cb = sizeof streams;
  streams.dwFlags = STARTF_USESTDHANDLES;
  streams.hStdInput = input;
  streams.hStdOutput = streams.hStdError = output;
  PROCESS_INFORMATION child{};
  if (CreateProcessA(nullptr, line.data(), nullptr, nullptr, TRUE, DETACHED_PROCESS, nullptr, folder, &streams,
                     &child) == 0) {
    throw windows_failure();
  }
  CloseHandle(child.hThread);
  return Handle(child.hProcess);
}

void send_bytes(HANDLE pipe, std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    if (WriteFile(pipe, bytes.data(), static_cast<DWORD>(std::min(bytes.size(), kMostAtOnce)), &count, nullptr) == 0)
      return;
  }
}

bool receive_bytes(HANDLE pipe, char* to, size_t size) {
  for (DWORD count = 0; size > 0; to += count, size -= count) {
    if (ReadFile(pipe, to, static_cast<DWORD>(std::min(size, kMostAtOnce)), &count, nullptr) == 0) return false;
  }
  return true;
}

HANDLE as_handle(intptr_t number) { return reinterpret_cast<HANDLE>(number); }

}  // namespace

int64_t process_id() { return GetCurrentProcessId(); }

// A console takes UTF-8 and escape sequences once it is asked to.
bool is_terminal(std::FILE* stream) {
  HANDLE console = as_handle(_get_osfhandle(_fileno(stream)));
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) != 0 && SetConsoleOutputCP(CP_UTF8) != 0 &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void* load_function(const std::filesystem::path& library, const char* name) {
  HMODULE module = LoadLibraryW(library.c_str());
  FARPROC function = module != nullptr ? GetProcAddress(module, name) : nullptr;
  if (function == nullptr) throw windows_failure();
  return reinterpret_cast<void*>(function);
}

bool is_installed(const std::string& program) {
  return SearchPathA(nullptr, program.c_str(), ".exe", 0, nullptr, nullptr) != 0;
}

ProcessResult run(const std::vector<std::string>& command, const std::filesystem::path& folder,
                  std::chrono::seconds timeout) {
  auto [ours, theirs] = two_way_pipe();
  const Handle child = start(command, folder.string().c_str(), nullptr, theirs.get());
  theirs.reset();
  ProcessResult result;
  std::thread reader([&, pipe = ours.get()] {
    char buffer[4096];
    for (DWORD count = 0; ReadFile(pipe, buffer, sizeof buffer, &count, nullptr) != 0;)
      result.output.append(buffer, count);
  });
  result.timed_out = WaitForSingleObject(child.get(), static_cast<DWORD>(1000 * timeout.count())) == WAIT_TIMEOUT;
  if (result.timed_out) {
    TerminateProcess(child.get(), 1);
    DisconnectNamedPipe(ours.get());  // its own children may still have the other end
  }
  reader.join();
  DWORD status = 1;
  GetExitCodeProcess(child.get(), &status);
  result.status = static_cast<int>(status);
  std::erase(result.output, '\r');
  return result;
}

std::unique_ptr<Channel> Channel::to_new_copy(const std::vector<std::string>& arguments) {
  std::string self(kLongestPath, '\0');
  self.resize(GetModuleFileNameA(nullptr, self.data(), kLongestPath));
  std::vector<std::string> command = {self};
  command.insert(command.end(), arguments.begin(), arguments.end());
  auto [ours, theirs] = two_way_pipe();
  Handle child = start(command, nullptr, theirs.get(), nullptr);
  return std::make_unique<Channel>(reinterpret_cast<intptr_t>(ours.release()),
                                   reinterpret_cast<intptr_t>(child.release()));
}

std::unique_ptr<Channel> Channel::to_parent() {
  return std::make_unique<Channel>(reinterpret_cast<intptr_t>(GetStdHandle(STD_INPUT_HANDLE)), 0);
}

Channel::~Channel() {
  CloseHandle(as_handle(connection_));
  if (child_ == 0) return;
  const Handle child(as_handle(child_));
  TerminateProcess(child.get(), 1);
  WaitForSingleObject(child.get(), INFINITE);
}

void Channel::send(std::string_view message) const {
  const size_t size = message.size();
  send_bytes(as_handle(connection_), {reinterpret_cast<const char*>(&size), sizeof size});
  send_bytes(as_handle(connection_), message);
}

std::optional<std::string> Channel::receive() const {
  size_t size = 0;
  if (!receive_bytes(as_handle(connection_), reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_bytes(as_handle(connection_), message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace firn::host
