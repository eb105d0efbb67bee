#include "support/ceilings.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <exception>
#include <limits>

namespace firn {
namespace {

constinit std::atomic<int64_t> memory_ceiling = std::numeric_limits<int64_t>::max() / 2;
constinit std::atomic<int64_t> memory_in_use = 0;
constinit std::atomic<const std::string*> deadline_reason = nullptr;

void end_at_deadline(int /*signal*/) {
  const std::string* reason = deadline_reason;
  if (reason == nullptr) return;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, reason->data(), reason->size());
  _exit(1);
}

}  // namespace

MemoryCeiling::MemoryCeiling(int64_t bytes) : before_(memory_ceiling.exchange(bytes)) {}

MemoryCeiling::~MemoryCeiling() { memory_ceiling = before_; }

int64_t memory_left() { return std::max<int64_t>(memory_ceiling - memory_in_use, 0); }

void require_memory(size_t bytes) {
  // Some destructors allocate, and must not fail while an earlier failure unwinds.
  if (bytes > static_cast<size_t>(memory_left()) && std::uncaught_exceptions() == 0) throw MemoryCeilingReached();
}

void count_memory(int64_t bytes) noexcept { memory_in_use.fetch_add(bytes, std::memory_order_relaxed); }

Deadline::Deadline(double seconds, std::string reason) : reason_(std::move(reason)) {
  if (seconds <= 0 || deadline_reason != nullptr) return;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  timer_t timer{};
  if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0) return;
  timer_ = timer;
  deadline_reason = &reason_;
  std::signal(SIGRTMIN, end_at_deadline);
  itimerspec once{};
  once.it_value.tv_sec = static_cast<time_t>(seconds);
  once.it_value.tv_nsec = static_cast<long>(std::fmod(seconds, 1) * 1e9);
  timer_settime(timer, 0, &once, nullptr);
}

Deadline::~Deadline() {
  if (!timer_) return;
  deadline_reason = nullptr;
  timer_delete(*timer_);
}

}  // namespace firn
