// Rounds a layer's weights so that its output, not each weight, stays as close as it can.
#pragma once

#include <span>
#include <vector>

#include "quantize/grid.h"

namespace firn::quantize {

/// One group of a layer. Matrices are row-major.
struct RoundingProblem {
  int64_t depth = 0;
  std::span<float> weights;        // outputs x depth; come back as whole multiples of the scales
  std::span<float> biases;         // come back corrected
  std::span<const float> scales;   // of each output's weights
  std::vector<float> exact;        // patches x depth: what the float model's layer reads
  std::vector<float> approximate;  // the same patches in the integer model
  Interval passed;                 // outputs beyond this are clipped, so their error does not count
  Interval steps{-127, 127};       // that a weight may have
};

/// Fits the weights and biases to give the float outputs from the integer model's patches. Weights are rounded
/// one at a time, and those still free make up for each error. Zero weights stay zero.
void round_for_least_error(RoundingProblem& problem);

}  // namespace firn::quantize
