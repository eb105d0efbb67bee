// What convolutions and dense layers share: sums of products, then a bias, a rescaling and an activation.
#pragma once

#include <algorithm>
#include <functional>

#include "ir/op.h"
#include "ops/activation.h"
#include "ops/detail/activate.h"
#include "ops/fixed_point.h"

namespace firn::ops {

/// The stored values of a quantized tensor less its first zero point.
template <typename Factor>
std::vector<Factor> layer_factors(const Tensor& tensor) {
  std::vector<Factor> factors(tensor.count());
  const auto centre = [zero = tensor.quant().zero_point()](int32_t value) { return static_cast<Factor>(value - zero); };
  if (tensor.dtype() == DType::i8) {
    std::ranges::transform(tensor.data<int8_t>(), factors.begin(), centre);
  } else {
    std::ranges::transform(tensor.data<int16_t>(), factors.begin(), centre);
  }
  return factors;
}

void add_float_bias(const Tensor& bias, Tensor& output);

/// Adds each channel's bias to its sums, rescales and stores them. There is one multiplier for each channel.
void finish_layer(std::span<const uint32_t> sums, const Tensor& bias, const std::vector<Multiplier>& multipliers,
                  Activation activation, Tensor& output);
void finish_layer(std::span<const uint64_t> sums, const Tensor& bias, const std::vector<Multiplier>& multipliers,
                  Activation activation, Tensor& output);

/// Evaluates a layer in the arithmetic of its input. `accumulate(input, weights, sums)` adds the products.
template <typename Accumulate>
void evaluate_layer(Tensors inputs, Activation activation, const std::function<std::vector<Multiplier>()>& multipliers,
                    Tensor& output, const Accumulate& accumulate) {
  if (inputs[0].type().is_float()) {
    accumulate(inputs[0].data<float>().data(), inputs[1].data<float>().data(), output.mutable_data<float>().data());
    add_float_bias(inputs[2], output);
    activate_floats(activation, output);
  } else if (inputs[0].dtype() == DType::i8) {
    std::vector<uint32_t> sums(output.count());
    accumulate(layer_factors<int16_t>(inputs[0]).data(), layer_factors<int16_t>(inputs[1]).data(), sums.data());
    finish_layer(sums, inputs[2], multipliers(), activation, output);
  } else {
    std::vector<uint64_t> sums(output.count());
    accumulate(layer_factors<int32_t>(inputs[0]).data(), layer_factors<int32_t>(inputs[1]).data(), sums.data());
    finish_layer(sums, inputs[2], multipliers(), activation, output);
  }
}

}  // namespace firn::ops
