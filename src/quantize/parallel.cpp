#include "quantize/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace firn::quantize {

void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  int64_t failed_at = count;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_at) std::tie(failed_at, failure) = std::pair(index, std::current_exception());
      }
    }
  };
  // Each thread holds a sample's activations, which count against the memory ceiling.
  static const int64_t kCores = std::min(std::thread::hardware_concurrency(), 16U);
  std::vector<std::jthread> helpers;
  for (int64_t i = 1; i < std::min(count, threads > 0 ? threads : kCores); ++i) helpers.emplace_back(take_turns);
  take_turns();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace firn::quantize
