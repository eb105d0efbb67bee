// Places blocks of memory in one arena. It knows their sizes, lifetimes and allowed overlaps, and nothing else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace firn::plan {

struct Block {
  int64_t bytes = 0;
  int64_t first = 0;  // the first and the last moment at which it is in use
  int64_t last = 0;
  int64_t alignment = 4;
};

/// Two blocks that may share bytes while both are in use, if `input` starts at least `distance` above `output`.
struct Overlap {
  size_t input = 0;
  size_t output = 0;
  int64_t distance = 0;
};

struct Allocation {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// The smallest arena among several orders of placement, one of which is largest first. Deterministic.
Allocation allocate(const std::vector<Block>& blocks, const std::vector<Overlap>& overlaps = {});

inline int64_t round_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

/// The offsets strictly between `above` and `below`, which a block cannot take.
struct Forbidden {
  int64_t above = 0;
  int64_t below = 0;
};

/// The lowest aligned offset outside all of `ranges`, which get sorted.
int64_t lowest_free_offset(std::vector<Forbidden>& ranges, int64_t alignment);

}  // namespace firn::plan
