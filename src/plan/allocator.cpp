#include "plan/allocator.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <tuple>

#include "plan/occupancy.h"

namespace firn::plan {
namespace {

using Order = std::vector<size_t>;

/// A block that is in use at the same time as another, and the offsets, relative to its own, that this denies the
/// other.
struct Neighbour {
  size_t block;
  Forbidden relative;
};

template <typename Key>
Order sorted_by(const std::vector<Block>& blocks, Key key) {
  Order order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(a) < key(b); });
  return order;
}

/// Whether so many pairs of blocks are in use together that a list of them would be too long.
bool is_crowded(const std::vector<Block>& blocks) {
  constexpr int64_t kMostPairs = 1'000'000;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
  int64_t pairs = 0;
  for (const size_t index : sorted_by(blocks, [&](size_t i) { return blocks[i].first; })) {
    if (blocks[index].bytes == 0) continue;
    while (!ends.empty() && ends.top() < blocks[index].first) ends.pop();
    pairs += std::ssize(ends);
    ends.push(blocks[index].last);
  }
  return pairs > kMostPairs;
}

/// Puts each block in turn as low as it goes, and lets none overlap.
Allocation place_crowd(const std::vector<Block>& blocks, const Order& order) {
  Allocation result{std::vector<int64_t>(blocks.size())};
  Occupancy occupancy(blocks);
  for (const size_t index : order) {
    result.offsets[index] = occupancy.lowest_offset(blocks[index]);
    occupancy.take(blocks[index], result.offsets[index]);
    result.bytes = std::max(result.bytes, result.offsets[index] + blocks[index].bytes);
  }
  return result;
}

class Placer {
 public:
  Placer(const std::vector<Block>& blocks, const std::vector<Overlap>& overlaps)
      : blocks_(blocks), neighbours_(blocks.size()) {
    std::map<std::pair<size_t, size_t>, int64_t> distances;
    for (const Overlap& overlap : overlaps) distances[{overlap.input, overlap.output}] = overlap.distance;
    // How far above `lower` the block `upper` must start.
    const auto gap = [&](size_t upper, size_t lower) {
      const auto allowed = distances.find({upper, lower});
      return allowed == distances.end() ? blocks[lower].bytes : std::min(allowed->second, blocks[lower].bytes);
    };
    Order in_use;
    for (const size_t a : sorted_by(blocks, [&](size_t i) { return blocks[i].first; })) {
      if (blocks[a].bytes == 0) continue;
      std::erase_if(in_use, [&](size_t b) { return blocks[b].last < blocks[a].first; });
      for (const size_t b : in_use) {
        neighbours_[a].push_back({b, {-gap(b, a), gap(a, b)}});
        neighbours_[b].push_back({a, {-gap(a, b), gap(b, a)}});
      }
      pairs_ += std::ssize(in_use) + 1;
      in_use.push_back(a);
    }
  }

  /// Puts each block in turn as low as it goes.
  [[nodiscard]] Allocation place(const Order& order) const {
    Allocation result{std::vector<int64_t>(blocks_.size(), -1)};
    std::vector<Forbidden> ranges;
    for (const size_t index : order) {
      ranges.clear();
      for (const Neighbour& neighbour : neighbours_[index]) {
        const int64_t offset = result.offsets[neighbour.block];
        if (offset >= 0) ranges.push_back({offset + neighbour.relative.above, offset + neighbour.relative.below});
      }
      result.offsets[index] = lowest_free_offset(ranges, blocks_[index].alignment);
      result.bytes = std::max(result.bytes, result.offsets[index] + blocks_[index].bytes);
    }
    return result;
  }

  /// The work of one placement.
  [[nodiscard]] int64_t effort() const { return pairs_; }

 private:
  const std::vector<Block>& blocks_;
  std::vector<std::vector<Neighbour>> neighbours_;
  int64_t pairs_ = 1;
};

/// Moves one block at a time to another place in the order, and keeps what is no worse.
void improve(const Placer& placer, Order order, Allocation& best) {
  constexpr int64_t kEffort = 300'000;
  const int64_t tries = std::min(kEffort / placer.effort(), 40 * std::ssize(order));
  std::minstd_rand random(1);  // the same model must give the same plan
  for (int64_t attempt = 0; attempt < tries; ++attempt) {
    Order changed = order;
    const auto from = changed.begin() + static_cast<int64_t>(random() % changed.size());
    const size_t block = *from;
    changed.erase(from);
    changed.insert(changed.begin() + static_cast<int64_t>(random() % order.size()), block);
    Allocation candidate = placer.place(changed);
    if (candidate.bytes > best.bytes) continue;
    if (candidate.bytes < best.bytes) best = std::move(candidate);
    order = std::move(changed);
  }
}

}  // namespace

int64_t lowest_free_offset(std::vector<Forbidden>& ranges, int64_t alignment) {
  std::sort(ranges.begin(), ranges.end(), [](const Forbidden& a, const Forbidden& b) { return a.above < b.above; });
  int64_t offset = 0;
  for (const Forbidden& range : ranges) {
    if (offset <= range.above) break;
    if (offset < range.below) offset = round_up(range.below, alignment);
  }
  return offset;
}

Allocation allocate(const std::vector<Block>& blocks, const std::vector<Overlap>& overlaps) {
  std::vector<bool> is_overlapped(blocks.size());
  std::vector<bool> is_chained(blocks.size());
  for (const Overlap& overlap : overlaps) {
    is_overlapped[overlap.input] = is_chained[overlap.input] = is_chained[overlap.output] = true;
  }
  const Order orders[] = {
      sorted_by(blocks, [&](size_t i) { return -blocks[i].bytes; }),
      // An output goes below the input that it overlaps, so chains are best placed from their end.
      sorted_by(blocks,
                [&](size_t i) { return std::tuple(-blocks[i].last, bool{is_overlapped[i]}, -blocks[i].bytes); }),
      sorted_by(blocks, [&](size_t i) { return std::pair(blocks[i].first, -blocks[i].bytes); }),
      // And before all else, since a small scratch can land just where the next link has to go.
      sorted_by(blocks,
                [&](size_t i) {
                  return std::tuple(!is_chained[i], -blocks[i].last, bool{is_overlapped[i]}, -blocks[i].bytes);
                }),
  };
  std::optional<Placer> placer;
  if (!is_crowded(blocks)) placer.emplace(blocks, overlaps);
  Allocation best;
  const Order* best_order = nullptr;
  for (const Order& order : orders) {
    Allocation candidate = placer ? placer->place(order) : place_crowd(blocks, order);
    if (best_order != nullptr && candidate.bytes >= best.bytes) continue;
    best = std::move(candidate);
    best_order = &order;
  }
  if (placer) improve(*placer, *best_order, best);
  return best;
}

}  // namespace firn::plan
