// Ensembles of decision trees: random forests and gradient boosting.
#pragma once

#include <memory>

#include "ir/op.h"

namespace firn::ops {

/// Trees may share their branches and leaves. A link is a branch's index, or ~ a leaf's.
struct Forest {
  struct Branch {
    int32_t feature = 0;
    float threshold = 0;
    bool tests_equality = false;  // else a feature passes if it is at most the threshold
    bool missing_passes = false;  // what NaN does
    int32_t passed = 0;           // both links lead to earlier branches, so every walk ends
    int32_t failed = 0;
  };
  /// It votes for consecutive targets; all leaves for equally many.
  struct Leaf {
    int32_t first_target = 0;
    std::vector<float> votes;

    auto operator<=>(const Leaf&) const = default;
  };
  enum class Combination : uint8_t { sum, min, max };

  std::vector<int32_t> roots;
  std::vector<Branch> branches;
  std::vector<Leaf> leaves;
  int64_t targets = 1;
  Combination combination = Combination::sum;

  /// The vote that changes nothing. A target that gets no other is 0.
  [[nodiscard]] float abstention() const;
  [[nodiscard]] float with_vote(float score, float vote) const;
  /// The branches on the longest way through each tree, summed.
  [[nodiscard]] int64_t total_depth() const;
};

/// float [samples, features] -> [samples, targets]: the votes of the leaves that a sample reaches, tree by tree.
struct TreeEnsemble {
  static constexpr std::string_view kName = "tree_ensemble";
  static constexpr Traits kTraits{Grid::none, Reach::last_axis};

  std::shared_ptr<const Forest> forest;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  /// A comparison counts as one.
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

}  // namespace firn::ops
