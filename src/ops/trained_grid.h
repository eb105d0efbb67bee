// The rounding that a model has learnt to live with, in quantization-aware training.
#pragma once

#include "ops/build.h"

namespace firn::ops {

/// A float constant that remembers its grid, so that it is stored as these integers. `bits` is the width that it was
/// trained for, up to 16: four or fewer give int4 weights if the grid is symmetric, eight or fewer int8.
Value trained_weights(Builder& b, Shape shape, const std::vector<int64_t>& integers, Quant grid, int64_t bits);

/// One range, or one for each index of the last axis.
struct TrainedRanges {
  std::vector<float> lows;
  std::vector<float> highs;
  int64_t bits = 8;
  bool narrow = false;  // without the least integer
};

/// TensorFlow's fake quantization, of weights or activations.
Value round_to_ranges(Builder& b, Value x, const TrainedRanges& ranges);

}  // namespace firn::ops
