// Convolutions over one to three axes, and the patches that they read.
#include <algorithm>

#include "import/pytorch/operators/overwrite.h"
#include "import/pytorch/operators/spatial.h"

namespace firn::pytorch {

ops::WindowAxes window_axes(Call& call, const Shape& sizes, const Shape& usual_strides) {
  const int64_t rank = std::ssize(sizes);
  const Shape strides = call.integers("stride").empty() ? usual_strides : call.integers("stride", rank, 1);
  const Shape dilations = call.integers("dilation", rank, 1);
  const Argument& padding = call["padding"];
  const Shape pads = padding.kind == Argument::Kind::text ? Shape(rank) : call.integers("padding", rank, 0);
  ops::WindowAxes window;
  for (int64_t i = 0; i < rank; ++i) {
    if (std::min({sizes[i], strides[i], dilations[i]}) < 1 || pads[i] < 0) {
      throw damaged_program("a window's size, stride or dilation is not positive");
    }
    ops::WindowAxis& axis = window.emplace_back(ops::WindowAxis{sizes[i], strides[i], dilations[i], pads[i], pads[i]});
    if (padding.text == "same") axis = axis.padded_same(1);  // the stride is 1, so the input's size does not matter
  }
  return window;
}

namespace {

/// [inputs, outputs / groups, K...] -> [outputs, inputs / groups, K...]
Value with_outputs_first(Builder& b, Value weights, int64_t groups) {
  if (groups == 1) return ops::move_axis(b, weights, 1, 0);
  Shape shape = weights.shape();
  const Value grouped = ops::reshape(b, weights, {groups, shape[0] / groups, shape[1], -1});
  std::tie(shape[0], shape[1]) = std::pair(shape[1] * groups, shape[0] / groups);
  return ops::reshape(b, ops::transpose(b, grouped, {0, 2, 1, 3}), shape);
}

Values convolution(Call& call) {
  Builder& b = call.b;
  call.ignore({"benchmark", "deterministic", "cudnn_enabled", "allow_tf32"});
  const Value weights = call.real("weight");
  const int64_t rank = weights.rank() - 2;
  const int64_t groups = call.integer("groups", 1);
  if (rank < 1 || groups < 1) throw damaged_program("a convolution has no window or no groups");
  const Value bias = call.optional("bias");
  ops::WindowAxes window = window_axes(call, {weights.shape().begin() + 2, weights.shape().end()}, Shape(rank, 1));
  const Shape extra = call.integers("output_padding", rank, 0);
  return {with_channels_last(call, rank, [&](Value x) {
    if (!call.flag("transposed", call.operation.name.starts_with("conv_transpose"))) {
      return ops::conv_nd(b, x, ops::move_axis(b, weights, 1, -1), bias, window, groups);
    }
    for (int64_t i = 0; i < rank; ++i) window[i].pad_after -= extra[i];
    const Value filter = ops::move_axis(b, with_outputs_first(b, weights, groups), 1, -1);
    return ops::transpose_conv_nd(b, x, filter, bias, window, groups);
  })};
}

/// [N, C, H, W] -> [N, C * taps, places]
Values patches(Call& call) {
  Builder& b = call.b;
  const ops::WindowAxes window = window_axes(call, call.integers("kernel_size", 2, 0), {1, 1});
  const Value y = with_channels_last(call, 2, [&](Value x) {
    const Value cells = ops::image_patches(b, x, {window[0], window[1]});
    const Value by_tap = ops::reshape(b, cells, {x.size(0), cells.size(1) * cells.size(2), -1, x.size(3)});
    return ops::reshape(b, ops::transpose(b, by_tap, {0, 1, 3, 2}), {x.size(0), by_tap.size(1), 1, -1});
  });
  return {ops::squeeze(b, y, {-1})};
}

/// The reverse, which adds where patches overlap: each channel's taps go through a filter that puts them in place.
Values patches_added(Call& call) {
  Builder& b = call.b;
  ops::WindowAxes window = window_axes(call, call.integers("kernel_size", 2, 0), {1, 1});
  const Shape size = call.integers("output_size", 2, 0);
  Shape shape = {-1, window[0].size * window[1].size};
  for (size_t i = 0; i < 2; ++i) {
    ops::WindowAxis& axis = window[i];
    shape.push_back(axis.output_size(size[i]));
    axis.pad_after = (shape.back() - 1) * axis.stride + axis.extent() - axis.pad_before - size[i];
  }
  const Value taps = ops::move_axis(b, ops::reshape(b, call.real_self(), shape), 1, -1);
  const Value placing = ops::one_hot(b, element_numbers(b, {1, window[0].size, window[1].size}), shape[1], -1);
  Shape result(call.self().shape().begin(), call.self().shape().end() - std::min<int64_t>(call.self().rank(), 2));
  result.insert(result.end(), {-1, size[0], size[1]});
  return {ops::reshape(b, ops::transpose_conv_nd(b, taps, ops::cast(b, placing, DType::f32), {}, window), result)};
}

}  // namespace

std::span<const OperatorKind> convolution_operators() {
  static constexpr OperatorKind kinds[] = {
      {"conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution _convolution", convolution},
      {"im2col", patches},
      {"col2im", patches_added},
  };
  return kinds;
}

}  // namespace firn::pytorch
