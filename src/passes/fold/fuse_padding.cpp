// conv(pad(x)) -> conv(x) with wider padding, and likewise for a max pool whose padding can never win.
// Transposes, and reshapes that add or drop axes of size 1, may stand between the two.
#include <cmath>

#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

constexpr size_t kMostMovesAfterPad = 4;

/// A Pad, seen from after the nodes that rearrange its result.
struct PaddedImage {
  const Node* source = nullptr;
  ops::Pad pad;  // on the axes of the rearranged tensor
  std::vector<const Node*> moves;
};

/// `pad` on the axes of the result of `move`.
std::optional<ops::Pad> pad_after(const Node& move, const ops::Pad& pad) {
  if (const auto* transpose = move.op.as<ops::Transpose>()) {
    const Axes& order = transpose->permutation;
    return ops::Pad{permuted(pad.before, order), permuted(pad.after, order), pad.mode, pad.value};
  }
  const std::optional<Axes> targets = surviving_axes(move.inputs[0].shape(), move.output().shape());
  if (!targets) return std::nullopt;
  ops::Pad moved{Shape(move.output().rank()), Shape(move.output().rank()), pad.mode, pad.value};
  for (size_t axis = 0; axis < targets->size(); ++axis) {
    if ((*targets)[axis] < 0) continue;
    moved.before[(*targets)[axis]] = pad.before[axis];
    moved.after[(*targets)[axis]] = pad.after[axis];
  }
  return moved;
}

std::optional<PaddedImage> find_pad(Value x, size_t depth = 0) {
  const Node* node = x.producer();
  if (node == nullptr) return std::nullopt;
  if (const auto* pad = node->op.as<ops::Pad>()) {
    if (pad->mode != ops::Pad::Mode::constant || node->inputs[0].type().count() == 0) return std::nullopt;
    return PaddedImage{node, *pad, {}};
  }
  if (depth == kMostMovesAfterPad || !is_any<ops::Transpose, ops::Reshape>(node->op)) return std::nullopt;
  std::optional<PaddedImage> image = find_pad(node->inputs[0], depth + 1);
  if (!image) return std::nullopt;
  const std::optional<ops::Pad> pad = pad_after(*node, image->pad);
  if (!pad) return std::nullopt;
  image->pad = *pad;
  image->moves.push_back(node);
  return image;
}

/// The rearranged image without its padding.
Value unpadded(Builder& b, const PaddedImage& image) {
  Value x = image.source->inputs[0];
  ops::Pad pad = *image.source->op.as<ops::Pad>();
  for (const Node* move : image.moves) {
    pad = pad_after(*move, pad).value_or(pad);
    Shape shape = move->output().shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] -= pad.before[axis] + pad.after[axis];
    const auto* transpose = move->op.as<ops::Transpose>();
    x = transpose != nullptr ? ops::transpose(b, x, transpose->permutation) : ops::reshape(b, x, shape);
  }
  return x;
}

/// A real value that no element of `x` is below.
float lower_bound_of(Value x) {
  const Node* node = x.producer();
  if (node == nullptr) return -INFINITY;
  if (const auto* clamp = node->op.as<ops::Clamp>()) return clamp->low;
  return ops::real_bounds(activation_of(node->op).value_or(ops::Activation::none)).first;
}

/// The window of `op` that takes in the padding, if that leaves its results the same.
std::optional<ops::Window> wider_window(const Op& op, const PaddedImage& image) {
  const ops::Pad& pad = image.pad;
  if (pad.before[0] + pad.after[0] + pad.before[3] + pad.after[3] != 0) return std::nullopt;
  ops::Window window = *op.part<ops::Window>();
  window.y.pad_before += pad.before[1];
  window.y.pad_after += pad.after[1];
  window.x.pad_before += pad.before[2];
  window.x.pad_after += pad.after[2];

  const auto* pool = op.as<ops::Pool>();
  if (pool == nullptr) return pad.value == 0 ? std::optional(window) : std::nullopt;
  const auto meets_image = [](const ops::WindowAxis& axis) {
    return axis.pad_before < axis.size && axis.pad_after < axis.size;
  };
  const bool never_wins = pool->kind == ops::Pool::Kind::max && pad.value <= lower_bound_of(image.source->inputs[0]);
  return never_wins && meets_image(window.y) && meets_image(window.x) ? std::optional(window) : std::nullopt;
}

Replacement fuse_pad(Rewriter& rewriter, const Node& node) {
  if (node.op.part<ops::Window>() == nullptr) return std::nullopt;
  Values inputs = rewriter[node.inputs];
  const std::optional<PaddedImage> image = find_pad(inputs[0]);
  if (!image) return std::nullopt;
  const std::optional<ops::Window> wider = wider_window(node.op, *image);
  if (!wider) return std::nullopt;
  Builder& b = rewriter.builder();
  inputs[0] = unpadded(b, *image);
  set_fused_origin(b, node, *image->source);
  return b.add_like(node, node.op.with(*wider), inputs);
}

}  // namespace

Graph fuse_padding(const Graph& graph) { return rewrite(graph, fuse_pad); }

}  // namespace firn::passes
