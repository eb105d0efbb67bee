#include "support/ceilings.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <limits>

#include "host/ceilings.h"

namespace firn {
namespace {

constinit std::atomic<int64_t> memory_ceiling = std::numeric_limits<int64_t>::max() / 2;
constinit std::atomic<int64_t> memory_in_use = 0;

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
  host::end_after_computing(seconds, &reason_);
}

Deadline::~Deadline() { host::end_after_computing(0, nullptr); }

}  // namespace firn
