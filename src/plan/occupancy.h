// Which bytes of an arena are taken when. Its cost does not grow with the number of blocks that are in use at once,
// which for an unrolled sequence is the number of its steps.
#pragma once

#include <span>
#include <vector>

#include "plan/allocator.h"

namespace firn::plan {

class Occupancy {
 public:
  /// Empty, and for the time that `blocks` span.
  explicit Occupancy(std::span<const Block> blocks);

  void take(const Block& block, int64_t offset);
  /// The lowest aligned offset at which `block` shares no byte with one that is in use at the same time.
  [[nodiscard]] int64_t lowest_offset(const Block& block) const;

 private:
  struct Range {
    int64_t start = 0;
    int64_t end = 0;
  };
  /// Ascending, with those that touch joined.
  using Ranges = std::vector<Range>;

  /// A node of a binary tree over time.
  struct Period {
    Ranges throughout;  // of the blocks that span this period, but not its parent
    Ranges sometime;    // of those that meet it, and do not span its parent
  };

  static void add_range(Ranges& ranges, Range added);
  /// Calls `visit(index, is_spanned)` for the longest periods that `block` spans, and for all above them.
  template <typename Visit>
  void for_each_period(const Block& block, const Visit& visit, size_t index, int64_t start, int64_t length) const;

  int64_t start_ = 0;
  int64_t length_ = 1;           // a power of two
  std::vector<Period> periods_;  // the root is 1, and the halves of i are 2i and 2i + 1
};

}  // namespace firn::plan
