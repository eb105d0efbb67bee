// Greedy non-maximum suppression, as the detection operators share it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace firn::ops {

/// The low ends of both axes, then the high ends.
using Box = std::array<float, 4>;

struct Pick {
  float score = 0;
  int32_t box = 0;
  int32_t label = 0;
};

/// Intersection over union; 0 if a box is empty.
float overlap(const Box& a, const Box& b);

/// Keeps the best `most`, best first, and of equal ones the earlier.
void keep_best(std::vector<Pick>& picks, int64_t most);

/// Up to `most` candidates, best first, of which none overlaps a better one by more than `limit`.
std::vector<Pick> suppress(std::vector<Pick> candidates, const std::function<Box(int32_t)>& box_at, float limit,
                           int64_t most);

}  // namespace firn::ops
