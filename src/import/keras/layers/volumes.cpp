// Convolution and pooling in three dimensions; transposed convolution and adaptive pooling in any number.
#include <algorithm>

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

/// Runs `layer` on the call's input with the channels last, and gives the result the call's own layout.
template <typename Work>
Value with_channels_last(Call& call, Work layer) {
  const Value x = call.input(spatial_rank(call) + 2);
  if (!is_channels_first(call)) return layer(x);
  return ops::move_axis(call.b, layer(ops::move_axis(call.b, x, 1, -1)), -1, 1);
}

Signals conv_3d_layer(Call& call) {
  call.ignore({"lora_rank", "lora_alpha"});
  const Value y = with_channels_last(call, [&](Value x) {
    const Shape size = call.required("kernel_size").integers(3);
    const int64_t filters = call.required("filters").integer();
    const int64_t groups = group_count(call, x.size(4));
    const Value filter =
        ops::move_axis(call.b, call.weight({size[0], size[1], size[2], x.size(4) / groups, filters}), -1, 0);
    return ops::conv_nd(call.b, x, filter, call.bias({filters}), window_axes(call, x.shape(), size, {1, 1, 1}), groups);
  });
  return {activate(call, y)};
}

/// `extra` is the output padding, or negative if there is none.
void pad_transposed(ops::WindowAxis& axis, int64_t input, bool same, int64_t extra) {
  const int64_t full = (input - 1) * axis.stride + axis.extent();
  int64_t output = input * axis.stride + (same ? 0 : std::max<int64_t>(axis.extent() - axis.stride, 0));
  if (extra >= 0) output = full - (same ? axis.extent() / 2 * 2 : 0) + extra;
  axis.pad_before = same ? std::max<int64_t>(full - output, 0) / 2 : 0;
  axis.pad_after = full - output - axis.pad_before;
}

Signals conv_transpose_layer(Call& call) {
  if (call.option("groups").integer_or(1) != 1) throw call.unsupported("the option \"groups\"");
  const Value y = with_channels_last(call, [&](Value x) {
    const int64_t rank = x.rank() - 2;
    Shape shape = call.required("kernel_size").integers(rank);
    ops::WindowAxes window = window_axes(call, x.shape(), shape, Shape(rank, 1));
    const Config& given = call.option("output_padding");
    const Shape extra = given.is_null() ? Shape(rank, -1) : given.integers(rank);
    for (int64_t i = 0; i < rank; ++i) pad_transposed(window[i], x.size(i + 1), pads_to_same_size(call), extra[i]);
    const int64_t filters = call.required("filters").integer();
    shape.insert(shape.end(), {filters, x.size(-1)});
    const Value filter = ops::move_axis(call.b, call.weight(shape), -2, 0);
    return ops::transpose_conv_nd(call.b, x, filter, call.bias({filters}), window);
  });
  return {activate(call, y)};
}

template <ops::Pool::Kind Kind>
Signals pooling_3d_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    const Shape size = call.required("pool_size").integers(3);
    return ops::pool_nd(call.b, Kind, x, window_axes(call, x.shape(), size, size));
  })};
}

Signals upsampling_3d_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    int64_t axis = 1;
    for (const int64_t factor : call.required("size").integers(3)) x = ops::repeat_elements(call.b, x, axis++, factor);
    return x;
  })};
}

template <ReduceKind Kind>
Signals adaptive_pooling_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    int64_t axis = 1;
    for (const int64_t cells : call.required("output_size").integers(x.rank() - 2)) {
      if (cells < 1 || cells > x.size(axis)) throw call.unsupported("a result that is larger than the input");
      x = ops::adaptive_pool(call.b, Kind, x, axis++, cells);
    }
    return x;
  })};
}

}  // namespace

std::span<const LayerKind> volume_layers() {
  static constexpr LayerKind kinds[] = {
      {"Conv3D", conv_3d_layer, Masking::own, kernels_and_bias<1>},
      {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", conv_transpose_layer, Masking::own, kernels_and_bias<1>},
      {"MaxPooling3D", pooling_3d_layer<ops::Pool::Kind::max>},
      {"AveragePooling3D", pooling_3d_layer<ops::Pool::Kind::average>},
      {"UpSampling3D", upsampling_3d_layer},
      {"AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D", adaptive_pooling_layer<ReduceKind::max>},
      {"AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D",
       adaptive_pooling_layer<ReduceKind::mean>},
  };
  return kinds;
}

}  // namespace firn::keras
