// From trees as ONNX's operators list them to the IR's, in which what is equal stands once.
#pragma once

#include <vector>

#include "ops/classical/trees.h"

namespace firn::onnx_import {

struct ListedTrees {
  /// In the order of TreeEnsemble's numbers.
  enum class Test : uint8_t { at_most, below, at_least, above, equal, unequal, member };
  /// A link is a branch's index, or ~ a leaf's.
  struct Branch {
    Test test = Test::at_most;
    int64_t feature = 0;
    std::vector<double> values;  // one, unless they are a set's members
    bool missing_passes = false;
    int64_t passed = 0;
    int64_t failed = 0;
  };
  struct Vote {
    int64_t target = 0;
    float weight = 0;
  };

  std::vector<int64_t> roots;
  std::vector<Branch> branches;
  std::vector<std::vector<Vote>> leaves;
};

/// Throws if a link or a target is out of range, or the branches form a cycle.
ops::Forest make_forest(const ListedTrees& trees, int64_t targets, ops::Forest::Combination combination);

}  // namespace firn::onnx_import
