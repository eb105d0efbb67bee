// The wrappers of TensorFlow's Model Optimization Toolkit: which weights they act on, and which they add.
#pragma once

#include "import/keras/model.h"

namespace firn::keras {

struct WeightPlace {
  Layer* layer;
  size_t index;
};

/// Where a quantizing wrapper rounds, each with a trained range, in the order in which it stores them.
struct Rounding {
  bool kernel = false;
  bool before_activation = false;
  bool after_activation = false;
  bool output = false;
  int64_t kernel_bits = 8;
  int64_t activation_bits = 8;
  Config activation;  // the layer's own, where the wrapper has taken it over

  [[nodiscard]] size_t range_count() const;
};

enum class Technique { none, pruning, clustering, quantization };

/// `none` for any layer but such a wrapper.
Technique technique_of(const Layer& layer);
/// Throws for a QuantizeConfig of the user's own, which is code.
Rounding rounding_of(const Layer& wrapper);
/// The weights of `inner` that `wrapper` masks, clusters or rounds. `inner` is its child, or a copy of that.
std::vector<WeightPlace> treated_kernels(const Layer& wrapper, Layer& inner);

/// The number of a wrapper's own weights. For K kernels they are:
///
///     pruning        K times a mask and a threshold; the step
///     clustering     K lists of centroids; K arrays of indices
///     quantization   the step; the least and the greatest value of each range
size_t own_weight_count(Layer& wrapper);

}  // namespace firn::keras
