#include "plan/occupancy.h"

#include <gtest/gtest.h>

#include <random>

namespace firn::plan {
namespace {

bool collide(const Block& a, int64_t a_offset, const Block& b, int64_t b_offset) {
  return a.first <= b.last && b.first <= a.last && a_offset < b_offset + b.bytes && b_offset < a_offset + a.bytes;
}

TEST(Occupancy, FindsTheOffsetThatTryingEachFinds) {
  std::mt19937 random(1);
  const auto below = [&](uint32_t end) { return static_cast<int64_t>(random() % end); };
  for (int round = 0; round < 40; ++round) {
    std::vector<Block> blocks(40);
    for (Block& block : blocks) {
      const int64_t first = below(20) - 1;
      block = {1 + below(30), first, first + below(2) * below(15), int64_t{1} << below(4)};
    }
    Occupancy occupancy(blocks);
    std::vector<int64_t> offsets;
    for (const Block& block : blocks) {
      int64_t offset = 0;
      for (size_t other = 0; other < offsets.size();) {
        const bool is_taken = collide(block, offset, blocks[other], offsets[other]);
        if (is_taken) offset += block.alignment;
        other = is_taken ? 0 : other + 1;
      }
      ASSERT_EQ(occupancy.lowest_offset(block), offset);
      occupancy.take(block, offset);
      offsets.push_back(offset);
    }
  }
}

// As in an unrolled loop, whose steps each leave a result. A list of the pairs in use together would take 19 GB.
TEST(Allocator, PlacesTheResultsOfALongSequence) {
  constexpr int64_t kSteps = 20'000;
  std::vector<Block> blocks;
  for (int64_t step = 0; step < kSteps; ++step) blocks.insert(blocks.end(), {{32, step, step}, {8, step, kSteps}});
  const Allocation allocation = allocate(blocks);
  EXPECT_EQ(allocation.bytes, 32 + 8 * kSteps);
  for (size_t other = 0; other + 1 < blocks.size(); ++other) {
    ASSERT_FALSE(collide(blocks.back(), allocation.offsets.back(), blocks[other], allocation.offsets[other]));
  }
}

}  // namespace
}  // namespace firn::plan
