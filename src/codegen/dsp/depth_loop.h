// How far a tile's loop over the depth is unrolled.
#pragma once

#include <algorithm>

#include "codegen/kernel.h"

namespace firn::codegen::dsp {

/// The depth is `head` steps in a row, and then `rounds` of `unrolled`.
struct DepthLoop {
  int64_t head = 0;
  int64_t rounds = 0;
  int64_t unrolled = 0;

  /// `runs` is how often the layer goes through its depth. Layers with equal loops share their code.
  static DepthLoop of(int64_t steps, int64_t runs, int64_t step_bytes, int64_t byte_cycles, const Context& context) {
    constexpr int64_t kRoundCycles = 5;
    constexpr int64_t kCacheBytes = 800;  // leaves room for the rest in a flash cache of 1 KB
    const int64_t most = context.save_flash ? 1 : std::max<int64_t>(1, kCacheBytes / step_bytes);
    const auto cost = [&](const DepthLoop& loop) {
      return runs * (loop.rounds * kRoundCycles + (loop.head == 0 ? 4 : 0)) +
             (loop.head + loop.unrolled) * step_bytes * byte_cycles;
    };
    DepthLoop best = steps <= most ? DepthLoop{steps} : DepthLoop{0, steps, 1};
    for (int64_t unrolled = 1; unrolled <= most; ++unrolled) {
      for (int64_t head = steps % unrolled; head + unrolled <= most && head + 2 * unrolled <= steps; head += unrolled) {
        const DepthLoop loop{head, (steps - head) / unrolled, unrolled};
        if (cost(loop) < cost(best)) best = loop;
      }
    }
    return best;
  }
};

}  // namespace firn::codegen::dsp
