// The parts of one operator family that another is built from.
#pragma once

#include "import/onnx/table.h"
#include "ops/compose.h"

namespace firn::onnx_import {

// Sliding windows over [N, C, spatial...].

using WindowAxes = std::vector<ops::WindowAxis>;

/// The node's strides, dilations and pads for a kernel of that size, without auto_pad.
WindowAxes declared_window(const Site& n, const Shape& kernel);
/// The same with auto_pad resolved for the input `x`.
WindowAxes padded_window(const Site& n, Value x, const Shape& kernel);
/// One axis becomes a window of height 1.
ops::Window as_2d(const WindowAxes& axes);
/// [N, C, H, W] or [N, C, W] as [N, H, W, C].
Value to_image(Builder& b, Value x);
/// The inverse, for a tensor of rank `rank`.
Value from_image(Builder& b, Value image, int64_t rank);

inline constexpr std::string_view kConvAttributes =
    "auto_pad:string dilations:ints group:int kernel_shape:ints pads:ints strides:ints";
inline constexpr std::string_view kConvLimits = "constant weights; 1-D to 3-D";

// Float operators on the given inputs, with the node's attributes.

Value convolve(Site& n, Value x, Value filter, Value bias);
Value average_pool(Site& n, Value x);
Value global_pool(Builder& b, ops::Reduce::Kind kind, Value x);
/// alpha * op(a) op(b) + c; c is optional.
Value general_matmul(Site& n, Value a, Value b, Value c);
/// Before opset 13, Softmax and its kin work on all axes from `axis` on.
Value over_softmax_axes(Site& n, Value x, int64_t opset, Value (*function)(Builder&, Value, int64_t axis));

/// The activation function `name`, as recurrent and fused layers call it. Parameters that are empty have their
/// defaults.
Value activate(Builder& b, std::string_view name, Value x, std::optional<float> alpha, std::optional<float> beta);

/// x with the stored value `value` added at both ends of one axis.
Value pad_axis(Builder& b, Value x, int64_t axis, int64_t before, int64_t after, float value);

// Quantization. Inputs `index + 1` and `index + 2` of dequantized() are the scale and the optional zero point.

/// The grid of a tensor of `shape`, from a scale and a zero point that broadcast against it. It is empty unless they
/// are constants, positive and whole respectively, that change along one axis at most.
Quant grid_along_one_axis(const Shape& shape, Value scale, Value zero_point);
Value dequantized(Site& n, size_t index, int64_t axis = 0);
/// Inputs `scale_index` and the next describe the result; without a zero point its type is `data_type`.
Item quantized(Site& n, Value x, size_t scale_index, int32_t data_type, int64_t axis = 0);
/// An int32 bias in units of the product of two scales; no value if it is left out.
Value dequantized_bias(Site& n, size_t index, size_t input_scale, size_t weight_scale);
Items quantize_linear(Site& n);
Items dequantize_linear(Site& n);

}  // namespace firn::onnx_import
