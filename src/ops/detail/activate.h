// What the operators with a fused activation share.
#pragma once

#include "ir/tensor.h"
#include "ops/activation.h"

namespace firn::ops {

/// " relu", to end an operator's attributes with; empty for none.
std::string activation_suffix(Activation activation);

/// Limits a float tensor in place. NaN stays.
void clamp_floats(std::pair<float, float> bounds, Tensor& tensor);
void activate_floats(Activation activation, Tensor& tensor);

}  // namespace firn::ops
