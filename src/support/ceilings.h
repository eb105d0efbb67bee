// Ceilings on firn's own memory and time. They stop a file that keeps to each of limits.h and still asks too much.
#pragma once

#include <cstdint>
#include <new>
#include <string>

namespace firn {

struct MemoryCeilingReached : std::bad_alloc {};

/// Bounds what operator new hands out while this lives, in a program whose operator new calls the functions below.
class MemoryCeiling {
 public:
  explicit MemoryCeiling(int64_t bytes);
  ~MemoryCeiling();
  MemoryCeiling(const MemoryCeiling&) = delete;
  MemoryCeiling& operator=(const MemoryCeiling&) = delete;

 private:
  int64_t before_;
};

int64_t memory_left();

/// For a program's operator new, before it allocates. Throws MemoryCeilingReached.
void require_memory(size_t bytes);
/// For operator new and, with a negative number, operator delete.
void count_memory(int64_t bytes) noexcept;

/// Ends the process with status 1 and `reason` if it computes for `seconds` while this lives. Nothing is unwound, so
/// write no files meanwhile. CPU time counts, so that a busy machine makes no difference.
class Deadline {
 public:
  /// With 0 seconds it does nothing. Only one may live at a time.
  Deadline(double seconds, std::string reason);
  ~Deadline();
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

 private:
  std::string reason_;
};

}  // namespace firn
