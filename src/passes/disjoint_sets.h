#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace firn::passes {

/// Union-find over 0 to count - 1.
class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  /// The member that stands for the set of `item`.
  size_t find(size_t item) {
    while (parents_[item] != item) {
      parents_[item] = parents_[parents_[item]];
      item = parents_[item];
    }
    return item;
  }
  void join(size_t a, size_t b) { parents_[find(a)] = find(b); }

 private:
  std::vector<size_t> parents_;
};

}  // namespace firn::passes
