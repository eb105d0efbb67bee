// Scaling a tensor's channels, and the layers on either side to match.
#pragma once

#include <vector>

#include "ir/rewrite.h"

namespace firn::quantize {

// Each of these lists of channels repeats along the last axis, as it does in a flattened image.

/// Raises each peak to the greatest magnitude in its channel of a float tensor.
void raise_channel_peaks(std::vector<float>& peaks, const Tensor& tensor);

/// The weights of a float layer, for an input that has been multiplied by `before`, and so that its sums are
/// multiplied by `after`.
Tensor weights_with_gains(const Node& node, const std::vector<float>& before, const std::vector<float>& after);

/// Copies the layer with those weights, and a bias to match.
Value add_with_gains(Rewriter& rewriter, const Node& node, const std::vector<float>& before,
                     const std::vector<float>& after);

}  // namespace firn::quantize
