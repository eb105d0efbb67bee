#include "host/ceilings.h"

#include <malloc.h>

#include <mutex>
#include <thread>
#include <utility>

#include "host/windows/handle.h"
// It needs windows.h first.
#include <psapi.h>

namespace firn::host {
namespace {

double computed_seconds() {
  FILETIME created, ended, kernel, user;
  GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
  const auto ticks = [](const FILETIME& time) { return time.dwHighDateTime * 4294967296.0 + time.dwLowDateTime; };
  return (ticks(kernel) + ticks(user)) * 1e-7;
}

/// Windows has no timer for CPU time, so a thread keeps looking. It outlives main(), and is never destroyed.
struct Watch {
  std::mutex lock;
  double deadline = 0;  // none
  const std::string* last_words = nullptr;

  [[noreturn]] void run() {
    for (;; Sleep(100)) {
      const std::lock_guard held(lock);
      if (deadline == 0 || computed_seconds() < deadline) continue;
      DWORD written = 0;
      if (last_words != nullptr) {
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), last_words->data(), static_cast<DWORD>(last_words->size()), &written,
                  nullptr);
      }
      TerminateProcess(GetCurrentProcess(), 1);
    }
  }
};

}  // namespace

int64_t footprint(void* block) { return static_cast<int64_t>(_msize(block) + 2 * sizeof(size_t)); }

void confine_memory(int64_t bytes) {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { return EXCEPTION_EXECUTE_HANDLER; });
  PROCESS_MEMORY_COUNTERS now{};
  GetProcessMemoryInfo(GetCurrentProcess(), &now, sizeof now);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  limits.ProcessMemoryLimit = now.PagefileUsage + static_cast<size_t>(bytes);
  const Handle job(CreateJobObjectW(nullptr, nullptr));  // it lasts as long as its process
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job.get(), GetCurrentProcess());
}

void end_after_computing(double seconds, const std::string* last_words) {
  static Watch* const kWatch = [] {
    auto* watch = new Watch;
    std::thread(&Watch::run, watch).detach();
    return watch;
  }();
  const std::lock_guard held(kWatch->lock);
  kWatch->deadline = seconds > 0 ? computed_seconds() + seconds : 0;
  kWatch->last_words = last_words;
}

void end_after_waiting(int seconds) {
  static HANDLE timer = nullptr;
  if (timer != nullptr) DeleteTimerQueueTimer(nullptr, std::exchange(timer, nullptr), nullptr);
  if (seconds == 0) return;
  CreateTimerQueueTimer(
      &timer, nullptr, [](void*, BOOLEAN) { TerminateProcess(GetCurrentProcess(), 1); }, nullptr,
      1000 * static_cast<DWORD>(seconds), 0, 0);
}

}  // namespace firn::host
