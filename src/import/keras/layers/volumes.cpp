// Convolution and pooling in three dimensions, and adaptive pooling in any number.
#include <algorithm>

#include "import/keras/layers/shared.h"
#include "ops/compose.h"

namespace firn::keras {
namespace {

/// Runs `layer` on the call's input with the channels last, and gives the result the call's own layout.
template <typename Work>
Value with_channels_last(Call& call, Work layer) {
  const Value x = call.input(spatial_rank(call) + 2);
  if (!is_channels_first(call)) return layer(x);
  return ops::move_axis(call.b, layer(ops::move_axis(call.b, x, 1, -1)), -1, 1);
}

/// Along the depth, and over a plane, of [N, D, H, W, C].
std::pair<ops::WindowAxis, ops::Window> volume_window(Call& call, Value x, const Shape& size, const Shape& usual_step) {
  const auto triple = [&](std::string_view name, const Shape& fallback) {
    return call.option(name).is_null() ? fallback : call.option(name).integers(3);
  };
  const Shape strides = triple("strides", usual_step);
  const Shape dilations = triple("dilation_rate", {1, 1, 1});
  const bool is_same = pads_to_same_size(call);
  const auto along = [&](int64_t axis) {
    const ops::WindowAxis window = window_axis(size[axis], strides[axis], dilations[axis]);
    return is_same ? window.padded_same(x.size(axis + 1)) : window;
  };
  return {along(0), {along(1), along(2)}};
}

Signals conv_3d_layer(Call& call) {
  call.ignore({"lora_rank", "lora_alpha"});
  const Value y = with_channels_last(call, [&](Value x) {
    const Shape size = call.required("kernel_size").integers(3);
    const int64_t filters = call.required("filters").integer();
    const int64_t groups = group_count(call, x.size(4));
    const auto [depth, window] = volume_window(call, x, size, {1, 1, 1});
    const Value filter =
        ops::move_axis(call.b, call.weight({size[0], size[1], size[2], x.size(4) / groups, filters}), -1, 0);
    return ops::conv_3d(call.b, x, filter, call.bias({filters}), depth, window, groups);
  });
  return {activate(call, y)};
}

template <ops::Pool::Kind Kind>
Signals pooling_3d_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    const Shape size = call.required("pool_size").integers(3);
    const auto [depth, window] = volume_window(call, x, size, size);
    return ops::pool_3d(call.b, Kind, x, depth, window);
  })};
}

Signals upsampling_3d_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    int64_t axis = 1;
    for (const int64_t factor : call.required("size").integers(3)) x = ops::repeat_elements(call.b, x, axis++, factor);
    return x;
  })};
}

/// Cell i of the result covers the input from i * size / cells, rounded down, to the next such place, rounded up.
Value adaptive_pool_along(Builder& b, ReduceKind kind, Value x, int64_t axis, int64_t cells) {
  const int64_t size = x.size(axis);
  if (size % cells == 0) {
    Shape shape = x.shape();
    shape[axis] = size / cells;
    shape.insert(shape.begin() + axis, cells);
    return size == cells ? x : ops::reduce(b, kind, ops::reshape(b, x, shape), {axis + 1}, false);
  }
  Values parts;
  for (int64_t i = 0; i < cells; ++i) {
    const Value covered = ops::slice(b, x, axis, i * size / cells, ((i + 1) * size + cells - 1) / cells);
    parts.push_back(ops::reduce(b, kind, covered, {axis}, true));
  }
  return ops::concat(b, parts, axis);
}

template <ReduceKind Kind>
Signals adaptive_pooling_layer(Call& call) {
  return {with_channels_last(call, [&](Value x) {
    int64_t axis = 1;
    for (const int64_t cells : call.required("output_size").integers(x.rank() - 2)) {
      if (cells < 1 || cells > x.size(axis)) throw call.unsupported("a result that is larger than the input");
      x = adaptive_pool_along(call.b, Kind, x, axis++, cells);
    }
    return x;
  })};
}

}  // namespace

std::span<const LayerKind> volume_layers() {
  static constexpr LayerKind kinds[] = {
      {"Conv3D", conv_3d_layer, Masking::own, kernels_and_bias<1>},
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
