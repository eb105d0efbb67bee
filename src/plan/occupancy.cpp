#include "plan/occupancy.h"

#include <algorithm>

namespace firn::plan {

Occupancy::Occupancy(std::span<const Block> blocks) {
  for (const Block& block : blocks) start_ = std::min(start_, block.first);
  for (const Block& block : blocks) {
    while (block.last >= start_ + length_) length_ *= 2;
  }
  periods_.resize(2 * length_);
}

void Occupancy::add_range(Ranges& ranges, Range added) {
  const auto first = std::ranges::lower_bound(ranges, added.start, {}, &Range::end);
  const auto end = std::ranges::upper_bound(first, ranges.end(), added.end, {}, &Range::start);
  if (first == end) {
    ranges.insert(first, added);
    return;
  }
  *first = {std::min(first->start, added.start), std::max(std::prev(end)->end, added.end)};
  ranges.erase(std::next(first), end);
}

template <typename Visit>
void Occupancy::for_each_period(const Block& block, const Visit& visit, size_t index, int64_t start,
                                int64_t length) const {
  if (block.bytes == 0 || block.last < start || block.first >= start + length) return;
  const bool is_spanned = block.first <= start && block.last >= start + length - 1;
  visit(index, is_spanned);
  if (is_spanned) return;
  for_each_period(block, visit, 2 * index, start, length / 2);
  for_each_period(block, visit, 2 * index + 1, start + length / 2, length / 2);
}

void Occupancy::take(const Block& block, int64_t offset) {
  const Range range{offset, offset + block.bytes};
  const auto add = [&](size_t index, bool is_spanned) {
    add_range(periods_[index].sometime, range);
    if (is_spanned) add_range(periods_[index].throughout, range);
  };
  for_each_period(block, add, 1, start_, length_);
}

int64_t Occupancy::lowest_offset(const Block& block) const {
  std::vector<Forbidden> forbidden;
  const auto collect = [&](size_t index, bool is_spanned) {
    for (const Range& range : is_spanned ? periods_[index].sometime : periods_[index].throughout) {
      forbidden.push_back({range.start - block.bytes, range.end});
    }
  };
  for_each_period(block, collect, 1, start_, length_);
  return lowest_free_offset(forbidden, block.alignment);
}

}  // namespace firn::plan
