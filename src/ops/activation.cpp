#include "ops/activation.h"

#include <algorithm>
#include <limits>

#include "ops/detail/activate.h"
#include "ops/stored.h"

namespace firn::ops {

std::string_view to_string(Activation activation) {
  static constexpr std::string_view kNames[] = {"none", "relu", "relu6", "relu1"};
  return kNames[static_cast<size_t>(activation)];
}

std::pair<float, float> real_bounds(Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr std::pair<float, float> kBounds[] = {{-kInfinity, kInfinity}, {0, kInfinity}, {0, 6}, {-1, 1}};
  return kBounds[static_cast<size_t>(activation)];
}

std::pair<int32_t, int32_t> stored_bounds(Activation activation, const Type& result) {
  const auto stored = [&](float real) {
    return static_cast<int32_t>(std::clamp<int64_t>(stored_value(real, result), INT32_MIN, INT32_MAX));
  };
  const auto [low, high] = real_bounds(activation);
  return {stored(low), stored(high)};
}

std::string activation_suffix(Activation activation) {
  return activation == Activation::none ? "" : " " + std::string(to_string(activation));
}

void clamp_floats(std::pair<float, float> bounds, Tensor& tensor) {
  const auto [low, high] = bounds;
  for (float& value : tensor.mutable_data<float>()) {
    const float raised = value < low ? low : value;
    value = raised > high ? high : raised;
  }
}

void activate_floats(Activation activation, Tensor& tensor) {
  if (activation != Activation::none) clamp_floats(real_bounds(activation), tensor);
}

}  // namespace firn::ops
