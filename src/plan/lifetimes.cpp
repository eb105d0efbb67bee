#include "plan/lifetimes.h"

#include <numeric>

namespace firn::plan {

Lifetimes::Lifetimes(const Problem& problem)
    : first_(problem.buffers.size(), std::ssize(problem.steps) + 1),
      last_(problem.buffers.size(), -2),
      born_by_(problem.steps.size() + 2),
      dead_by_(problem.steps.size() + 2) {
  const auto use = [&](size_t buffer, int64_t time) {
    first_[buffer] = std::min(first_[buffer], time);
    last_[buffer] = std::max(last_[buffer], time);
  };
  for (int64_t time = 0; time < std::ssize(problem.steps); ++time) {
    for (const Read& read : problem.steps[time].reads) use(read.view.buffer, time);
    for (const View& write : problem.steps[time].writes) use(write.buffer, time);
  }
  for (size_t buffer = 0; buffer < problem.buffers.size(); ++buffer) {
    if (problem.buffers[buffer].filled_before) use(buffer, -1);
    if (problem.buffers[buffer].needed_after) use(buffer, std::ssize(problem.steps));
    if (!is_used(buffer)) continue;
    born_by_[first_[buffer] + 1] += problem.buffers[buffer].bytes;
    dead_by_[last_[buffer] + 1] += problem.buffers[buffer].bytes;
  }
  std::partial_sum(born_by_.begin(), born_by_.end(), born_by_.begin());
  std::partial_sum(dead_by_.begin(), dead_by_.end(), dead_by_.begin());
}

}  // namespace firn::plan
