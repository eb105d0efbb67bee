#include "import/onnx/operators/classical/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "import/onnx/site.h"

namespace firn::onnx_import {
namespace {

/// The greatest float that is at most `bound`, or below it. NaN, which no float passes, if there is none.
float last_float_within(double bound, bool excludes_bound) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto near = static_cast<float>(std::abs(bound) > kLargest ? bound * INFINITY : bound);
  if (near < bound || (near == bound && !excludes_bound)) return near;
  return near == -INFINITY ? NAN : std::nextafter(near, -INFINITY);
}

class ForestMaker {
 public:
  ForestMaker(const ListedTrees& trees, int64_t targets, ops::Forest::Combination combination)
      : trees_(trees), forest_{.targets = targets, .combination = combination}, made_(trees.branches.size()) {
    if (trees.roots.empty() || targets < 1) throw invalid("the ensemble has no trees or no targets");
    if (std::ranges::any_of(trees.leaves, [](const auto& votes) { return votes.size() > 1; })) width_ = targets;
    validate({DType::f32, {std::ssize(trees.leaves), width_}});
    validate({DType::f32, {targets}});
  }

  ops::Forest make() {
    for (const int64_t root : trees_.roots) {
      make_below(root);
      forest_.roots.push_back(link_to(root));
    }
    return std::move(forest_);
  }

 private:
  /// Without recursion, since a tree may be one long chain.
  void make_below(int64_t root) {
    std::vector<int64_t> path;
    const auto enter = [&](int64_t link) {
      if (link >= std::ssize(made_) || ~link >= std::ssize(trees_.leaves)) throw invalid("a link leads to no node");
      if (link < 0 || made_[link]) return false;
      path.push_back(link);
      if (path.size() > made_.size()) throw invalid("a tree's branches form a cycle");
      return true;
    };
    for (enter(root); !path.empty();) {
      const ListedTrees::Branch& branch = trees_.branches[path.back()];
      if (enter(branch.passed) || enter(branch.failed)) continue;
      made_[path.back()] = made_branch(branch);
      path.pop_back();
    }
  }

  int32_t link_to(int64_t listed) { return listed >= 0 ? *made_[listed] : made_leaf(trees_.leaves[~listed]); }

  int32_t made_leaf(const std::vector<ListedTrees::Vote>& votes) {
    ops::Forest::Leaf leaf{0, std::vector<float>(width_, forest_.abstention())};
    for (const auto& [target, weight] : votes) {
      if (target < 0 || target >= forest_.targets)
        throw invalid("a leaf votes for {} of {} targets", target, forest_.targets);
      if (!std::isfinite(weight)) throw invalid("a leaf has the weight {}", weight);
      if (width_ == 1) leaf.first_target = static_cast<int32_t>(target);
      float& vote = leaf.votes[target - leaf.first_target];
      vote = forest_.with_vote(vote, weight);
    }
    const auto [entry, is_new] = leaves_.try_emplace(leaf, static_cast<int32_t>(leaves_.size()));
    if (is_new) forest_.leaves.push_back(leaf);
    return ~entry->second;
  }

  int32_t made_branch(const ListedTrees::Branch& listed) {
    using enum ListedTrees::Test;
    if (listed.feature < 0 || listed.feature > INT32_MAX / 4) throw invalid("a tree tests feature {}", listed.feature);
    ops::Forest::Branch branch{.feature = static_cast<int32_t>(listed.feature),
                               .tests_equality = listed.test >= equal,
                               .missing_passes = listed.missing_passes || listed.test == unequal,
                               .passed = link_to(listed.passed),
                               .failed = link_to(listed.failed)};
    if (listed.test == at_least || listed.test == above || listed.test == unequal) {
      std::swap(branch.passed, branch.failed);
      branch.missing_passes = !branch.missing_passes;
    }
    // A set becomes a chain of tests.
    for (const double value : listed.values) {
      branch.threshold = last_float_within(value, listed.test == below || listed.test == at_least);
      if (branch.tests_equality && branch.threshold != value) branch.threshold = NAN;
      branch.failed = added(branch);
    }
    return branch.failed;
  }

  int32_t added(const ops::Forest::Branch& branch) {
    if (branch.passed == branch.failed) return branch.passed;
    const BranchKey key{branch.feature,        std::bit_cast<uint32_t>(branch.threshold),
                        branch.tests_equality, branch.missing_passes,
                        branch.passed,         branch.failed};
    const auto [entry, is_new] = branches_.try_emplace(key, static_cast<int32_t>(branches_.size()));
    if (is_new) forest_.branches.push_back(branch);
    return entry->second;
  }

  using BranchKey = std::tuple<int32_t, uint32_t, bool, bool, int32_t, int32_t>;

  const ListedTrees& trees_;
  ops::Forest forest_;
  int64_t width_ = 1;                         // of each leaf's votes
  std::vector<std::optional<int32_t>> made_;  // the link that stands for each listed branch
  std::map<ops::Forest::Leaf, int32_t> leaves_;
  std::map<BranchKey, int32_t> branches_;
};

}  // namespace

ops::Forest make_forest(const ListedTrees& trees, int64_t targets, ops::Forest::Combination combination) {
  return ForestMaker(trees, targets, combination).make();
}

}  // namespace firn::onnx_import
