// slice(conv(x)) -> conv(x) with less padding, where the slice drops only outputs that the padding added.
// A reshape that adds or drops axes of size 1 may stand between the two.
#include <algorithm>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// `slice` on the axes of `image`, of which `sliced` is a reshape. Nothing unless it has steps of 1.
std::optional<ops::Slice> crop_of(const Shape& image, const Shape& sliced, const ops::Slice& slice) {
  const std::optional<Axes> targets = surviving_axes(sliced, image);
  if (!targets) return std::nullopt;
  ops::Slice crop{Shape(image.size()), image, Shape(image.size(), 1)};
  for (size_t axis = 0; axis < sliced.size(); ++axis) {
    const int64_t target = (*targets)[axis];
    if (target < 0) continue;
    if (slice.steps[axis] != 1) return std::nullopt;
    crop.starts[target] = slice.starts[axis];
    crop.sizes[target] = slice.sizes[axis];
  }
  return crop;
}

/// The window that gives `size` outputs from `start`, if less padding does that.
std::optional<ops::WindowAxis> cropped_axis(ops::WindowAxis axis, int64_t input, int64_t start, int64_t size) {
  axis.pad_before -= start * axis.stride;
  axis.pad_after = std::max<int64_t>(axis.input_index(size - 1, axis.size - 1) + 1 - input, 0);
  if (axis.pad_before < 0 || axis.output_size(input) != size) return std::nullopt;
  return axis;
}

Replacement fuse_crop(Rewriter& rewriter, const Node& node) {
  const auto* slice = node.op.as<ops::Slice>();
  const Graph& graph = rewriter.source();
  if (slice == nullptr || graph.sole_reader(node.inputs[0]) == nullptr) return std::nullopt;
  Value image = node.inputs[0];
  if (image.made_by<ops::Reshape>() != nullptr) image = image.producer()->inputs[0];
  const Node* layer = image.producer();
  if (layer == nullptr || graph.sole_reader(image) == nullptr || !is_any<ops::Conv, ops::DepthwiseConv>(layer->op)) {
    return std::nullopt;
  }
  const std::optional<ops::Slice> crop = crop_of(image.shape(), node.inputs[0].shape(), *slice);
  if (!crop || crop->sizes[0] != image.size(0) || crop->sizes[3] != image.size(3)) return std::nullopt;
  const ops::Window& window = *layer->op.part<ops::Window>();
  const auto y = cropped_axis(window.y, layer->inputs[0].size(1), crop->starts[1], crop->sizes[1]);
  const auto x = cropped_axis(window.x, layer->inputs[0].size(2), crop->starts[2], crop->sizes[2]);
  if (!y || !x) return std::nullopt;

  Builder& b = rewriter.builder();
  set_fused_origin(b, *layer, node);
  const Value cropped = b.add_like(*layer, layer->op.with(ops::Window{*y, *x}), rewriter[layer->inputs]).front();
  return Values{ops::reshape(b, cropped, node.output().shape())};
}

}  // namespace

Graph fuse_cropping(const Graph& graph) { return rewrite(graph, fuse_crop); }

}  // namespace firn::passes
