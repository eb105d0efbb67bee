#include "host/ceilings.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <malloc/malloc.h>
#define malloc_usable_size malloc_size
#else
#include <malloc.h>
#endif

#include <atomic>
#include <cmath>
#include <csignal>
#include <ctime>
#include <fstream>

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
  // Profilers use ITIMER_PROF.
  itimerval once{};
  setitimer(ITIMER_VIRTUAL, &once, nullptr);
  std::signal(SIGVTALRM, end_at_deadline);
  deadline_words = last_words;
  once.it_value.tv_sec = static_cast<time_t>(seconds);
  once.it_value.tv_usec = static_cast<suseconds_t>(std::ceil(std::fmod(seconds, 1) * 999'999));
  setitimer(ITIMER_VIRTUAL, &once, nullptr);
}

void end_after_waiting(int seconds) {
  std::signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

}  // namespace firn::host
