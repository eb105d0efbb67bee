#include "ops/composite/blocks.h"

#include <algorithm>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

/// Throws unless the blocks fit `x`.
Pad block_margins(const Blocks& blocks, Value x, int64_t sign) {
  const auto is_valid = [](int64_t cells) { return cells >= 0 && cells <= limits::kTensorBytes; };
  if (std::ssize(blocks.sizes) >= x.rank() || blocks.margins.size() != 2 * blocks.sizes.size() ||
      element_count(blocks.sizes) == 0 || !std::ranges::all_of(blocks.margins, is_valid)) {
    throw error("bad-shape", "the block and its margins do not fit the input");
  }
  Pad amounts{Shape(x.rank()), Shape(x.rank())};
  for (size_t axis = 0; axis < blocks.sizes.size(); ++axis) {
    amounts.before[axis + 1] = sign * blocks.margins[2 * axis];
    amounts.after[axis + 1] = sign * blocks.margins[2 * axis + 1];
  }
  return amounts;
}

/// Whether the node does the same at every pixel of its first input.
bool treats_pixels_alike(const Node& node) {
  if (node.inputs.empty() || node.output().rank() == 0 || node.inputs[0].rank() == 0) return false;
  if (node.op.as<Reshape>() != nullptr) return node.output().size(-1) == node.inputs[0].size(-1);
  const Reach reach = node.op.traits().reach;
  if (reach != Reach::broadcast) return reach == Reach::element;
  return node.inputs[0].shape() == node.output().shape() &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), [](Value other) {
           return other.constant() != nullptr && (other.rank() == 0 || other.size(-1) == other.type().count());
         });
}

/// The nodes that `passes`, from which `x` comes, first to last; `x` moves to before them.
std::vector<const Node*> step_back(Value& x, bool (*passes)(const Node&)) {
  std::vector<const Node*> chain;
  for (; x.producer() != nullptr && passes(*x.producer()); x = x.producer()->inputs[0]) {
    chain.insert(chain.begin(), x.producer());
  }
  return chain;
}

/// The chain again on `image`, without its reshapes.
Value step_again(Builder& b, const std::vector<const Node*>& chain, Value image) {
  for (const Node* node : chain) {
    if (node->op.as<Reshape>() != nullptr) continue;
    Values inputs = node->inputs;
    inputs[0] = image;
    b.set_origin(node->origin);
    image = b.add_like(*node, inputs).front();
  }
  return image;
}

/// Empty unless `x` is such a convolution. One along a single axis has a unit axis added before it, and dropped after.
Value as_dilated_conv(Builder& b, Value x, const Blocks& cropping) {
  Value product = x;
  const std::vector<const Node*> after = step_back(product, treats_pixels_alike);
  if (product.made_by<Conv>() == nullptr && product.made_by<DepthwiseConv>() == nullptr) return {};
  const Node& layer = *product.producer();
  Value spread = layer.inputs[0];
  // Only these keep the padding zero.
  const std::vector<const Node*> before = step_back(
      spread, [](const Node& node) { return node.op.as<Reshape>() != nullptr || node.op.as<Convert>() != nullptr; });
  const auto* spreading = spread.made_by<SpaceToBatch>();
  Window window = *layer.op.part<Window>();
  if (spreading == nullptr || spreading->blocks.sizes != cropping.sizes || spread.rank() != x.rank() ||
      std::ssize(cropping.sizes) != x.rank() - 2 || window != Window{{window.y.size}, {window.x.size}}) {
    return {};
  }
  const Axes unit = x.rank() != 3 ? Axes{} : layer.inputs[0].size(1) == 1 ? Axes{1} : Axes{2};
  const auto as_image = [&](Value value) { return unsqueeze(b, value, unit); };
  if (as_image(spread).shape() != layer.inputs[0].shape() || as_image(x).shape() != product.shape()) return {};

  Pad crop{Shape(4), Shape(4)};
  for (size_t i = 0; i < cropping.sizes.size(); ++i) {
    const size_t axis = unit == Axes{1} ? 2 : i + 1;
    const int64_t lead = spreading->blocks.margins[2 * i] - cropping.margins[2 * i];
    const int64_t tail = spreading->blocks.margins[2 * i + 1] - cropping.margins[2 * i + 1];
    WindowAxis& along = axis == 1 ? window.y : window.x;
    along = {along.size, 1, cropping.sizes[i], std::max<int64_t>(lead, 0), std::max<int64_t>(tail, 0)};
    crop.before[axis] = std::min<int64_t>(lead, 0);
    crop.after[axis] = std::min<int64_t>(tail, 0);
  }
  const Origin own = b.origin();
  Values inputs = layer.inputs;
  inputs[0] = step_again(b, before, as_image(spread.producer()->inputs[0]));
  b.set_origin(layer.origin);
  const Value result = step_again(b, after, pad(b, b.add_like(layer, layer.op.with(window), inputs).front(), crop));
  b.set_origin(own);
  return squeeze(b, result, unit);
}

}  // namespace

std::string SpaceToBatch::attributes() const {
  return fmt::format("block=[{}] margins=[{}]", join(blocks.sizes, ","), join(blocks.margins, ","));
}

Value SpaceToBatch::expand(Builder& b, const Values& inputs) const {
  expect_inputs(kName, types_of(inputs), 1);
  Value x = pad(b, inputs[0], block_margins(blocks, inputs[0], 1));
  // One axis at a time, the last first, since the first block index is the slowest in the new batch.
  for (auto axis = std::ssize(blocks.sizes); axis > 0; --axis) {
    const int64_t block = blocks.sizes[axis - 1];
    Shape shape = x.shape();
    if (shape[axis] % block != 0) throw error("bad-shape", "the padded input is not a whole number of blocks");
    shape[axis] /= block;
    Shape split_shape = shape;
    split_shape.insert(split_shape.begin() + axis + 1, block);
    shape[0] *= block;
    x = reshape(b, move_axis(b, reshape(b, x, split_shape), axis + 1, 0), shape);
  }
  return x;
}

Value batch_to_space(Builder& b, Value x, const Blocks& blocks) {
  const Pad crop = block_margins(blocks, x, -1);
  if (const Value dilated = as_dilated_conv(b, x, blocks)) return dilated;
  for (int64_t axis = 1; axis <= std::ssize(blocks.sizes); ++axis) {
    const int64_t block = blocks.sizes[axis - 1];
    Shape shape = x.shape();
    if (shape[0] % block != 0) throw error("bad-shape", "the batch is not a whole number of blocks");
    shape[0] /= block;
    Shape split_shape = shape;
    split_shape.insert(split_shape.begin(), block);
    shape[axis] *= block;
    x = reshape(b, move_axis(b, reshape(b, x, split_shape), 0, axis + 1), shape);
  }
  return pad(b, x, crop);
}

}  // namespace firn::ops
