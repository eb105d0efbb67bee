#include "ops/detection/boxes.h"

#include <algorithm>

namespace firn::ops {

float overlap(const Box& a, const Box& b) {
  const float area_a = (a[2] - a[0]) * (a[3] - a[1]);
  const float area_b = (b[2] - b[0]) * (b[3] - b[1]);
  const float height = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float width = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (!(area_a > 0 && area_b > 0 && height > 0 && width > 0)) return 0;
  return height * width / (area_a + area_b - height * width);
}

void keep_best(std::vector<Pick>& picks, int64_t most) {
  std::ranges::stable_sort(picks, std::greater(), &Pick::score);
  if (std::ssize(picks) > most) picks.resize(most);
}

std::vector<Pick> suppress(std::vector<Pick> candidates, const std::function<Box(int32_t)>& box_at, float limit,
                           int64_t most) {
  keep_best(candidates, std::ssize(candidates));
  std::vector<Pick> kept;
  std::vector<Box> boxes;
  for (const Pick& candidate : candidates) {
    if (std::ssize(kept) == most) break;
    const Box box = box_at(candidate.box);
    if (std::ranges::any_of(boxes, [&](const Box& better) { return overlap(better, box) > limit; })) continue;
    kept.push_back(candidate);
    boxes.push_back(box);
  }
  return kept;
}

}  // namespace firn::ops
