#include "import/onnx/operators/shared.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

Shape kernel_of(Value filter) {
  if (filter.rank() < 3) throw invalid("the weights have shape {}, but need rank 3 or more", to_string(filter.shape()));
  return {filter.shape().begin() + 2, filter.shape().end()};
}

int64_t group_count(const Site& n, Value filter) {
  const int64_t groups = n.integer("group", 1);
  if (groups < 1 || groups > filter.size(0) || filter.size(0) % groups != 0) {
    throw invalid("the weights' {} channels do not divide into {} groups", filter.size(0), groups);
  }
  return groups;
}

void check_channels(Value x, Value filter, int64_t wanted) {
  if (x.size(1) == wanted) return;
  throw error("bad-shape", "the weights are for {} input channels, but the input has {}", wanted, x.size(1))
      .note(fmt::format("the weights have shape {} and the input {}", to_string(filter.shape()), to_string(x.shape())))
      .help("check the input's shape, which is channels-first in ONNX, and the attribute group");
}

void check_bias(Value bias, int64_t channels) {
  if (bias && bias.shape() != Shape{channels}) {
    throw invalid("the bias has shape {}, but there are {} output channels", to_string(bias.shape()), channels);
  }
}

/// Turns output_padding, and output_shape or auto_pad, into what is cut from each end of the full result.
WindowAxes transposed_window(const Site& n, const Shape& kernel) {
  WindowAxes axes = declared_window(n, kernel);
  const std::string_view padding = n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  const Ints extra = n.integers("output_padding", Ints(kernel.size(), 0));
  Ints wanted = n.integers("output_shape");
  if (wanted.size() == kernel.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (extra.size() != kernel.size() || (!wanted.empty() && wanted.size() != kernel.size())) {
    throw invalid("output_padding and output_shape need {} values each", kernel.size());
  }
  element_count(extra);
  element_count(wanted);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    ops::WindowAxis& axis = axes[i];
    const int64_t input = n[0].size(i + 2);
    if (padding == "VALID") axis.pad_before = axis.pad_after = 0;
    if (!wanted.empty() || padding.starts_with("SAME")) {
      const int64_t full = (input - 1) * axis.stride + axis.extent() + extra[i];
      const int64_t total = full - (wanted.empty() ? input * axis.stride : wanted[i]);
      const int64_t cut = std::max<int64_t>(total, 0);
      axis.pad_before = padding == "SAME_UPPER" ? cut / 2 : cut - cut / 2;
      axis.pad_after = (wanted.empty() ? cut : total) - axis.pad_before;
    }
    axis.pad_after -= extra[i];
  }
  return axes;
}

Value import_conv_transpose(Site& n) {
  const Value x = n.ranked(0, 3, limits::kRank);
  if (x.rank() > 4) throw unsupported("transposed convolutions over more than 2 axes", "upsample, then convolve");
  const Value weights = n.ranked(1, x.rank(), x.rank());
  ops::require_constant(weights, "the filter");
  const int64_t groups = group_count(n, weights);
  check_channels(x, weights, weights.size(0));
  check_bias(n[2], weights.size(1) * groups);
  const ops::Window window = as_2d(transposed_window(n, kernel_of(weights)));

  // [C, O / groups, H, W] -> [O, H, W, C / groups]
  const int64_t inputs = weights.size(0) / groups;
  const Value by_group = ops::reshape(n.b, weights, {groups, inputs, weights.size(1), window.y.size, window.x.size});
  const Value filter = ops::reshape(n.b, ops::move_axis(n.b, by_group, 1, -1),
                                    {groups * weights.size(1), window.y.size, window.x.size, inputs});
  const Value image = ops::transpose_conv(n.b, to_image(n.b, x), filter, n[2], window, groups);
  return from_image(n.b, image, x.rank());
}

constexpr OperatorRow kConvolutionRows[] = {
    {"Conv", 1, "X:F W:F B:F?", kConvAttributes, [](Site& n) { return convolve(n, n[0], n[1], n[2]); }, kConvLimits},
    {"ConvTranspose", 1, "X:F W:F B:F?",
     "auto_pad:string dilations:ints group:int kernel_shape:ints output_padding:ints output_shape:ints pads:ints "
     "strides:ints",
     import_conv_transpose, "constant weights; 1-D and 2-D"},
};

}  // namespace

Value convolve(Site& n, Value x, Value filter, Value bias) {
  const WindowAxes axes = padded_window(n, x, kernel_of(filter));
  const int64_t groups = group_count(n, filter);
  check_channels(x, filter, filter.size(1) * groups);
  check_bias(bias, filter.size(0));
  if (filter.constant() == nullptr) {
    throw error("not-constant", "the weights of a convolution must be known at compile time")
        .help("export the model with its parameters inside (export_params=True), or give them with --set");
  }
  if (axes.size() > 3) throw unsupported("convolutions over more than 3 axes", "merge axes into the batch");
  if (axes.size() == 3) {
    const Value volume = ops::conv_3d(n.b, ops::move_axis(n.b, x, 1, -1), ops::move_axis(n.b, filter, 1, -1), bias,
                                      axes[0], {axes[1], axes[2]}, groups);
    return ops::move_axis(n.b, volume, -1, 1);
  }
  const Value image = ops::conv(n.b, to_image(n.b, x), to_image(n.b, filter), bias, as_2d(axes), groups);
  return from_image(n.b, image, x.rank());
}

OperatorRows convolution_operators() { return kConvolutionRows; }

}  // namespace firn::onnx_import
