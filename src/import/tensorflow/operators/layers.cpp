// Operators that slide a window over an image.
#include <algorithm>

#include "import/tensorflow/operators/rules.h"
#include "ops/compose.h"
#include "ops/composite/blocks.h"
#include "ops/spatial.h"

namespace firn::tensorflow {
namespace {

constexpr int64_t kLargestWindowStep = 1 << 20;

Value require_rank_4(Value x, std::string_view what) {
  if (x.rank() != 4) throw invalid_node(fmt::format("{} must have rank 4, but is {}", what, to_string(x.shape())));
  return x;
}

/// The height's and the width's entry of a list with one for each axis.
std::pair<int64_t, int64_t> spatial_pair(const Call& c, Shape values, std::string_view what) {
  if (values.empty()) return {1, 1};
  if (values.size() != 4 ||
      std::ranges::any_of(values, [](int64_t value) { return value < 1 || value > kLargestWindowStep; })) {
    throw invalid_node(fmt::format("the {} must be four positive numbers", what));
  }
  if (c.channels_first()) std::rotate(values.begin() + 1, values.begin() + 2, values.end());
  if (values[0] != 1 || values[3] != 1) throw unsupported_use(fmt::format("{} across batches or channels", what));
  return {values[1], values[2]};
}

/// `image` is the channels-last shape that the window slides over.
ops::Window window_of(const Call& c, const Shape& image, std::pair<int64_t, int64_t> size, const Shape& strides,
                      std::string_view dilations = "dilations") {
  ops::Window window;
  std::tie(window.y.size, window.x.size) = size;
  std::tie(window.y.stride, window.x.stride) = spatial_pair(c, strides, "strides");
  std::tie(window.y.dilation, window.x.dilation) = spatial_pair(c, c.attributes().integers(dilations), dilations);
  const std::string padding = c.attributes().text("padding");
  const Shape amounts = c.attributes().integers("explicit_paddings");
  if (padding == "SAME") return window.padded_same(image);
  if (padding == "VALID") return window;
  if (padding != "EXPLICIT" || amounts.size() != 8) throw invalid_node("the padding is not SAME, VALID or explicit");
  const size_t first = c.channels_first() ? 4 : 2;
  window.y.pad_before = amounts[first];
  window.y.pad_after = amounts[first + 1];
  window.x.pad_before = amounts[first + 2];
  window.x.pad_after = amounts[first + 3];
  return window;
}

ops::Window filter_window(const Call& c, const Shape& image) {
  const Value filter = require_rank_4(c.in(1), "the filter");
  return window_of(c, image, {filter.size(0), filter.size(1)}, c.attributes().integers("strides"));
}

/// Applies the filter of a Conv2D, [KH, KW, C / groups, O], or of a depthwise one, [KH, KW, C, multiplier].
Value convolve(const Call& c, Value image, const ops::Window& window) {
  Value filter = c.in(1);
  const int64_t channels = image.size(3);
  const bool depthwise = c.node.op == "DepthwiseConv2dNative";
  if (filter.size(2) == 0 || channels % filter.size(2) != 0 || (depthwise && channels != filter.size(2))) {
    throw invalid_node(fmt::format("the filter {} does not fit {} channels", to_string(filter.shape()), channels));
  }
  if (depthwise) filter = ops::reshape(c.b, filter, {filter.size(0), filter.size(1), 1, channels * filter.size(3)});
  return ops::conv(c.b, image, ops::transpose(c.b, filter, {3, 0, 1, 2}), {}, window, channels / filter.size(2));
}

Results conv(const Call& c) {
  const Value image = require_rank_4(c.channels_last(0), "the input");
  return c.in_node_layout(convolve(c, image, filter_window(c, image.shape())));
}

/// The window of a convolution from `result` to `x`, for the transposed one.
ops::WindowAxis ending_at(ops::WindowAxis along, Value x, const Shape& result, int64_t axis) {
  if (along.output_size(result[axis]) != x.size(axis)) {
    throw invalid_node(fmt::format("the input {} cannot give the shape {}", to_string(x.shape()), to_string(result)));
  }
  along.pad_after = (x.size(axis) - 1) * along.stride + along.extent() - along.pad_before - result[axis];
  return along;
}

/// The gradient of a convolution with respect to its input, whose shape is given.
Results transpose_conv(const Call& c) {
  const Value x = require_rank_4(c.channels_last(2), "the input");
  Shape result = c.ints(0, "the result's shape");
  if (result.size() == 2) {
    result = {x.size(0), result[0], result[1], 1};
  } else if (result.size() != 4) {
    throw invalid_node("the result's shape must have rank 4");
  } else if (c.channels_first()) {
    std::rotate(result.begin() + 1, result.begin() + 2, result.end());
  }
  element_count({result[1], result[2]});
  ops::Window window = filter_window(c, result);
  window = {ending_at(window.y, x, result, 1), ending_at(window.x, x, result, 2)};
  return c.in_node_layout(ops::transpose_conv(c.b, x, ops::transpose(c.b, c.in(1), {2, 0, 1, 3}), {}, window));
}

template <ops::Pool::Kind kind>
Results pool(const Call& c) {
  const Value image = require_rank_4(c.channels_last(0), "the input");
  const bool as_inputs = c.node.op == "MaxPoolV2";
  const Shape size = as_inputs ? c.ints(1, "the window's size") : c.attributes().integers("ksize");
  const Shape strides = as_inputs ? c.ints(2, "the strides") : c.attributes().integers("strides");
  const ops::Window window = window_of(c, image.shape(), spatial_pair(c, size, "windows"), strides);
  return c.in_node_layout(c.b.add(ops::Pool{kind, window}, {image}));
}

Results image_patches(const Call& c) {
  const Value image = require_rank_4(c.in(0), "the input");
  const auto size = spatial_pair(c, c.attributes().integers("ksizes"), "windows");
  return ops::image_patches(c.b, image, window_of(c, image.shape(), size, c.attributes().integers("strides"), "rates"));
}

/// The depth's, the height's and the width's entry of an attribute with one for each axis of a volume.
Shape spatial_triple(const Call& c, std::string_view attribute) {
  Shape values = c.attributes().integers(attribute);
  if (values.empty()) return {1, 1, 1};
  if (values.size() != 5) throw invalid_node(fmt::format("the {} must be five numbers", attribute));
  const auto depth = values.begin() + (c.channels_first() ? 2 : 1);
  const int64_t along_depth = *depth;
  values.erase(depth);
  if (along_depth < 1 || along_depth > kLargestWindowStep) throw invalid_node("a window's depth is out of range");
  const auto [along_height, along_width] = spatial_pair(c, values, attribute);
  return {along_depth, along_height, along_width};
}

/// Along the depth, and over a plane, of [N, D, H, W, C].
std::pair<ops::WindowAxis, ops::Window> volume_window(const Call& c, const Shape& volume, const Shape& size) {
  if (volume.size() != 5) throw invalid_node(fmt::format("{} is not a batch of volumes", to_string(volume)));
  const Shape strides = spatial_triple(c, "strides");
  const Shape dilations = spatial_triple(c, "dilations");
  const std::string padding = c.attributes().text("padding");
  if (padding != "SAME" && padding != "VALID") throw invalid_node("the padding is not SAME or VALID");
  const auto along = [&](int64_t axis) {
    const ops::WindowAxis window{size[axis], strides[axis], dilations[axis]};
    return padding == "SAME" ? window.padded_same(volume.at(axis + 1)) : window;
  };
  return {along(0), {along(1), along(2)}};
}

/// The filter is [KD, KH, KW, C / groups, O].
Results conv_3d(const Call& c) {
  const Value volume = c.channels_last(0);
  const Value filter = ops::transpose(c.b, c.in(1), {4, 0, 1, 2, 3});
  const auto [depth, window] = volume_window(c, volume.shape(), {filter.size(1), filter.size(2), filter.size(3)});
  const int64_t groups = volume.size(-1) / std::max<int64_t>(filter.size(4), 1);
  return c.in_node_layout(ops::conv_3d(c.b, volume, filter, {}, depth, window, std::max<int64_t>(groups, 1)));
}

/// The filter is [KD, KH, KW, O, C].
Results transpose_conv_3d(const Call& c) {
  const Value x = c.channels_last(2);
  Shape result = c.ints(0, "the result's shape");
  if (result.size() != 5 || x.rank() != 5) throw invalid_node("the input and the result's shape must have rank 5");
  if (c.channels_first()) std::rotate(result.begin() + 1, result.begin() + 2, result.end());
  element_count({result[1], result[2], result[3]});
  const Value filter = ops::transpose(c.b, c.in(1), {3, 0, 1, 2, 4});
  const auto [depth, plane] = volume_window(c, result, {filter.size(1), filter.size(2), filter.size(3)});
  const ops::WindowAxes window = {ending_at(depth, x, result, 1), ending_at(plane.y, x, result, 2),
                                  ending_at(plane.x, x, result, 3)};
  return c.in_node_layout(ops::transpose_conv_nd(c.b, x, filter, {}, window));
}

template <ops::Pool::Kind kind>
Results pool_3d(const Call& c) {
  const Value volume = c.channels_last(0);
  const auto [depth, window] = volume_window(c, volume.shape(), spatial_triple(c, "ksize"));
  return c.in_node_layout(ops::pool_3d(c.b, kind, volume, depth, window));
}

ops::Blocks blocks_of(const Call& c) { return {c.ints(1, "the block's shape"), c.ints(2, "the margins")}; }

Results space_to_batch(const Call& c) { return c.b.add(ops::SpaceToBatch{blocks_of(c)}, {c.in(0)}); }
Results batch_to_space(const Call& c) { return ops::batch_to_space(c.b, c.in(0), blocks_of(c)); }

}  // namespace

RuleTable layer_rules() {
  return {
      {"AvgPool", pool<ops::Pool::Kind::average>},  {"AvgPool3D", pool_3d<ops::Pool::Kind::average>},
      {"BatchToSpaceND", batch_to_space},           {"Conv2D", conv},
      {"Conv2DBackpropInput", transpose_conv},      {"Conv3D", conv_3d},
      {"Conv3DBackpropInputV2", transpose_conv_3d}, {"DepthwiseConv2dNative", conv},
      {"ExtractImagePatches", image_patches},       {"MaxPool", pool<ops::Pool::Kind::max>},
      {"MaxPool3D", pool_3d<ops::Pool::Kind::max>}, {"MaxPoolV2", pool<ops::Pool::Kind::max>},
      {"SpaceToBatchND", space_to_batch},
  };
}

}  // namespace firn::tensorflow
