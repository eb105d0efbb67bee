// MediaPipe's custom operators, on floats. Their options are the bytes of a C struct of int32 fields.
#include <algorithm>
#include <cstring>

#include "import/tflite/call.h"
#include "ops/compose.h"

namespace firn::tflite {
namespace {

struct MediapipeOptions {
  static constexpr int32_t kSame = 1;
  static constexpr int32_t kValid = 2;

  int32_t padding = 0;
  int32_t stride_x = 0;
  int32_t stride_y = 0;
  // Of the pools only.
  int32_t size_x = 1;
  int32_t size_y = 1;
  int32_t activation = kNoActivation;
};

MediapipeOptions mediapipe_options(const Call& call, size_t fields) {
  MediapipeOptions options;
  const std::string bytes = call.op.custom_options.value_or("");
  std::memcpy(static_cast<void*>(&options), bytes.data(), std::min(bytes.size(), fields * sizeof(int32_t)));
  if ((options.padding != MediapipeOptions::kSame && options.padding != MediapipeOptions::kValid) ||
      std::min({options.stride_x, options.stride_y, options.size_x, options.size_y}) < 1) {
    throw malformed("the options do not hold a padding and positive strides");
  }
  if (options.activation != kNoActivation) throw unsupported_form("a fused activation in this operator");
  return options;
}

/// (input, filter, bias). SAME pads as for a convolution that would read the input, not the result.
Values import_transpose_bias(Call& call) {
  call.use_floats();
  const MediapipeOptions options = mediapipe_options(call, 3);
  const Value x = call.in(0, 4);
  const Value filter = call.in(1, 4);
  const auto along = [&](int64_t axis, int64_t stride) {
    const int64_t whole = (x.size(axis) - 1) * stride + filter.size(axis);
    int64_t cropped = std::max<int64_t>(filter.size(axis) - (x.size(axis) - 1) % stride - 1, 0);
    if (options.padding == MediapipeOptions::kValid) cropped = 0;
    // MediaPipe's delegates go by the declared size, which differs for some odd inputs.
    if (!call.is_resized && call.declared().rank() == 4) cropped = whole - call.declared().shape[axis];
    const int64_t before = std::max<int64_t>(cropped / 2, 0);
    return ops::WindowAxis{filter.size(axis), stride, 1, before, cropped - before};
  };
  return {ops::transpose_conv(call.b, x, filter, call.optional(2),
                              {along(1, options.stride_y), along(2, options.stride_x)})};
}

MediapipeOptions tile_options(const Call& call) {
  const MediapipeOptions options = mediapipe_options(call, 6);
  if (options.size_x != options.stride_x || options.size_y != options.stride_y) {
    throw unsupported_form("a window whose size is not its stride");
  }
  return options;
}

/// The second result is each greatest cell's place in its window, plus 0.1.
Values import_pool_with_places(Call& call) {
  call.use_floats();
  Builder& b = call.b;
  const MediapipeOptions options = tile_options(call);
  const Value x = call.in(0, 4);
  const ops::Window window{{options.size_y, options.size_y}, {options.size_x, options.size_x}};
  if (options.padding == MediapipeOptions::kSame &&
      (x.size(1) % options.size_y != 0 || x.size(2) % options.size_x != 0)) {
    throw unsupported_form("a window that reaches past the image");
  }
  const Value greatest = b.add(ops::Pool{ops::Pool::Kind::max, window}, {x});
  const Value cells = ops::reshape(b, ops::image_patches(b, x, window), {-1, window.y.size * window.x.size, x.size(3)});
  const Value places = ops::cast(b, ops::arg_reduce(b, true, cells, 1, false), DType::f32);
  return {greatest, ops::add(b, ops::reshape(b, places, greatest.shape()), 0.1)};
}

/// (values, places). Each value goes to its place in a window of zeros.
Values import_unpool(Call& call) {
  call.use_floats();
  Builder& b = call.b;
  const MediapipeOptions options = tile_options(call);
  const Value x = call.in(0, 4);
  const Shape spread{x.size(0) * x.size(1), 1, x.size(2), 1, x.size(3)};
  const Value cells =
      ops::reshape(b, ops::positions_along(b, {int64_t{options.size_y} * options.size_x}, 0, DType::i32),
                   {options.size_y, 1, options.size_x, 1});
  const Value places = ops::reshape(b, ops::cast(b, call.in(1, 4), DType::i32), spread);
  const Value tiles = ops::select(b, ops::binary(b, ops::Binary::Kind::equal, places, cells),
                                  ops::reshape(b, x, spread), ops::scalar_like(b, x, 0));
  return {ops::reshape(b, tiles, {x.size(0), x.size(1) * options.size_y, -1, x.size(3)})};
}

}  // namespace

void add_mediapipe(Handlers& handlers) {
  handlers["Convolution2DTransposeBias"] = import_transpose_bias;
  handlers["MaxPoolingWithArgmax2D"] = import_pool_with_places;
  handlers["MaxUnpooling2D"] = import_unpool;
}

}  // namespace firn::tflite
