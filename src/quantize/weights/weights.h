// The integer weights and bias of a convolution or dense layer.
#pragma once

#include "ir/graph.h"

namespace firn::quantize {

struct IntegerWeights {
  Tensor weights;  // symmetric int8, with a scale for each output or one for all
  Tensor bias;
  bool regridded = false;  // the model's own grid was asymmetric, and had to give way
};

struct WeightFormat {
  int bits = 8;  // or 4
  bool one_scale = false;
};

/// The layer's input in each example. Both are empty if there are none.
struct LayerExamples {
  std::span<const Tensor> exact;
  std::span<const Tensor> approximate;  // in the integer model
};

/// Whether TFLM has a kernel for the node with 4-bit weights.
bool takes_int4(const Node& node);

/// Weights that came from an integer grid go back onto it. Others, and those whose grid has more bits than
/// `format`, are rounded for the least error on `examples`.
IntegerWeights quantize_weights(const Node& node, const Element& input, const Element& output, WeightFormat format,
                                const LayerExamples& examples, int threads);

}  // namespace firn::quantize
