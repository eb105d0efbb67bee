#include "host/ceilings.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <ctime>
#include <fstream>
#include <optional>

namespace firn::host {
namespace {

constinit std::atomic<const std::string*> deadline_words = nullptr;

void end_at_deadline(int /*signal*/) {
  if (const std::string* words = deadline_words) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words->data(), words->size());
  }
  _exit(1);
}

void lower_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  setrlimit(resource, &limit);  // fails only where the limit is lower already
}

}  // namespace

int64_t footprint(void* block) { return static_cast<int64_t>(malloc_usable_size(block) + sizeof(size_t)); }

void confine_memory(int64_t bytes) {
  lower_limit(RLIMIT_CORE, 0);
  if (int64_t pages = 0; std::ifstream("/proc/self/statm") >> pages) {
    lower_limit(RLIMIT_AS, pages * sysconf(_SC_PAGESIZE) + bytes);
  }
}

void end_after_computing(double seconds, const std::string* last_words) {
  // A timer of its own, since profilers use ITIMER_PROF.
  static const std::optional<timer_t> kTimer = []() -> std::optional<timer_t> {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGRTMIN;
    std::signal(SIGRTMIN, end_at_deadline);
    timer_t timer{};
    return timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 ? std::optional(timer) : std::nullopt;
  }();
  if (!kTimer) return;
  itimerspec once{};
  timer_settime(*kTimer, 0, &once, nullptr);
  deadline_words = last_words;
  once.it_value.tv_sec = static_cast<time_t>(seconds);
  once.it_value.tv_nsec = static_cast<long>(std::fmod(seconds, 1) * 1e9);
  timer_settime(*kTimer, 0, &once, nullptr);
}

void end_after_waiting(int seconds) {
  std::signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

}  // namespace firn::host
