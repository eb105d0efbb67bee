// Follows single elements through operators that only move or scale them, by running those on labels. So a pattern
// is known by what it does, and not by the order of its reshapes, slices, gathers and transposes.
#pragma once

#include <optional>
#include <vector>

#include "ir/rewrite.h"

namespace firn::passes {

/// Whether each element of the result is 0 or one of the first input, and any other input is a constant.
bool moves_elements(const Node& node);
/// What such a node makes of int32 `labels` in place of its first input.
Tensor moved_labels(const Node& node, const Tensor& labels);

/// Adds `moves`, old nodes of which each reads the one before as its first input, on the new value `x`.
Value moved_again(Rewriter& rewriter, const std::vector<const Node*>& moves, Value x);

/// A product of a computed value, which has its shape, and a constant.
struct Scaling {
  Value value;
  Tensor factors;  // broadcast to that shape
};
std::optional<Scaling> scaling_by(const Node& node);

/// Element i of some value is gains[i] times element indices[i] of `source`, or 0 if that index is negative.
struct ElementTrace {
  Value source;
  std::vector<int64_t> indices;
  std::vector<float> gains;

  explicit ElementTrace(Value value);
  /// Makes `source` the input of the node that computes it, if that only moves or scales elements.
  bool step_back();
};

}  // namespace firn::passes
