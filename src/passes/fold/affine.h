// Float maps x * scale + shift along the last axis: what BatchNorm, biases and input scaling come to.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace firn::passes {

/// Beyond this, a shift applied after its scale or inside a sum cancels digits that it did not cancel before.
inline constexpr double kLargestMovableShift = 256;

struct Affine {
  Value input;
  std::vector<double> scales;  // one for each channel, or one for all
  std::vector<double> shifts;  // as many
  int steps = 1;               // the nodes that it stands for

  [[nodiscard]] double scale(size_t channel) const { return scales[channel % scales.size()]; }
  [[nodiscard]] double shift(size_t channel) const { return shifts[channel % shifts.size()]; }
  [[nodiscard]] bool has_shift() const { return largest_shift() != 0; }
  [[nodiscard]] double largest_shift() const;
  /// This map after `first`.
  [[nodiscard]] Affine after(const Affine& first) const;
};

/// What `node` computes before its activation, if it is a float add, sub, mul or div by finite constants.
std::optional<Affine> as_affine(const Node& node);

/// The longest chain of such nodes that ends in `value`, with no activation and no other reader on the way.
std::optional<Affine> affine_chain(const Graph& graph, Value value);

/// Whether `node` is a float Conv, DepthwiseConv, TransposeConv or Dense.
bool is_float_layer(const Node& node);

/// Whether nothing else reads the weights of a layer, so that changing them adds no copy.
bool owns_weights(const Graph& graph, const Node& layer);

bool all_finite(const Tensor& tensor);

}  // namespace firn::passes
