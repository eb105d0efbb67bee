#pragma once

#include <vector>

#include "plan/problem.h"

namespace firn::plan {

/// The steps between which each buffer holds something of use.
class Lifetimes {
 public:
  explicit Lifetimes(const Problem& problem);

  /// -1 if it is filled before the first step.
  [[nodiscard]] int64_t first(size_t buffer) const { return first_[buffer]; }
  /// The number of steps if it is needed after the last.
  [[nodiscard]] int64_t last(size_t buffer) const { return last_[buffer]; }
  [[nodiscard]] bool is_used(size_t buffer) const { return first_[buffer] <= last_[buffer]; }
  /// The bytes of all buffers that are in use at some time from step `from` to step `to`.
  [[nodiscard]] int64_t bytes_during(size_t from, size_t to) const { return born_by_[to + 1] - dead_by_[from]; }

 private:
  std::vector<int64_t> first_;
  std::vector<int64_t> last_;
  std::vector<int64_t> born_by_;  // [t]: the bytes first used before step t
  std::vector<int64_t> dead_by_;  // [t]: the bytes last used before step t
};

}  // namespace firn::plan
