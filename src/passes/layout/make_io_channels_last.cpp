// input [N, C, H, W] -> transpose(input [N, H, W, C]), and likewise for outputs; sink_transposes cancels them.
//
// A tensor is a channels-first image if a transpose to NHWC leads from it to a spatial operator, or back. Sizes say
// nothing about that.
#include <map>

#include "passes/disjoint_sets.h"
#include "passes/layout/axis_ops.h"
#include "passes/layout/strided.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// Whether `node` is this transpose, or the reshape that it becomes when only axes of size 1 move.
bool transposes_by(const Node& node, const Axes& permutation) {
  if (const auto* transpose = node.op.as<ops::Transpose>()) return transpose->permutation == permutation;
  if (!is_any<ops::Reshape>(node.op) || node.inputs[0].rank() != 4) return false;
  const Strided moved = Strided::row_major(node.inputs[0].shape()).transposed(permutation);
  return moved.is_in_order() && moved.shape() == node.output().shape();
}

/// For the last node of a channel or pixel shuffle, reshape(transpose(reshape(image))), that image; else empty.
Value shuffled_image(const Node& node) {
  if (!is_any<ops::Reshape>(node.op)) return {};
  const auto* transpose = node.inputs[0].made_by<ops::Transpose>();
  // The second form is that of depth_to_space and space_to_depth.
  if (transpose == nullptr || (node.inputs[0].rank() <= 4 && transpose->permutation != Axes{0, 2, 1, 3})) return {};
  const Value split = node.inputs[0].producer()->inputs[0];
  return split.made_by<ops::Reshape>() != nullptr ? split.producer()->inputs[0] : Value();
}

/// Groups the tensors of rank 4 whose axes mean the same.
DisjointSets same_layout_sets(const Graph& graph) {
  DisjointSets sets(graph.value_count());
  for (const Node* node : graph.nodes()) {
    const auto join = [&](Value input) {
      const bool images = input && input.rank() == 4 && node->output().rank() == 4;
      if (images && input.constant() == nullptr) sets.join(input.id(), node->output().id());
    };
    if (works_in_any_order(*node)) {
      for (const Value input : data_inputs(*node)) join(input);
    } else if (has_reach(node->op, Reach::image) || has_reach(node->op, Reach::last_axis)) {
      join(node->inputs[0]);
    } else {
      join(shuffled_image(*node));
    }
  }
  return sets;
}

enum class ImageLayout : uint8_t { unknown, channels_last, channels_first };

/// By value id. Spreads from the spatial operators along the transposes between the two layouts.
std::vector<bool> channels_first_images(const Graph& graph) {
  using enum ImageLayout;
  using Finding = std::pair<size_t, ImageLayout>;  // of a set
  DisjointSets sets = same_layout_sets(graph);
  std::vector<Finding> findings;
  std::multimap<Finding, Finding> implies;
  const auto link = [&](size_t first, size_t last) {
    implies.emplace(Finding{first, channels_first}, Finding{last, channels_last});
    implies.emplace(Finding{last, channels_last}, Finding{first, channels_first});
  };
  for (const Node* node : graph.nodes()) {
    const size_t result = sets.find(node->output().id());
    if (has_reach(node->op, Reach::image)) findings.emplace_back(result, channels_last);
    if (transposes_by(*node, to_channels_last())) link(sets.find(node->inputs[0].id()), result);
    if (transposes_by(*node, to_channels_first())) link(result, sets.find(node->inputs[0].id()));
  }
  // Breadth first, so that the nearest evidence decides.
  std::vector<ImageLayout> layouts(graph.value_count());
  for (size_t next = 0; next < findings.size(); ++next) {
    const Finding finding = findings[next];
    if (layouts[finding.first] != unknown) continue;
    layouts[finding.first] = finding.second;
    for (auto [edge, end] = implies.equal_range(finding); edge != end; ++edge) findings.push_back(edge->second);
  }
  std::vector<bool> images(graph.value_count());
  for (size_t id = 0; id < images.size(); ++id) images[id] = layouts[sets.find(id)] == channels_first;
  return images;
}

}  // namespace

Graph make_io_channels_last(const Graph& graph) {
  const std::vector<bool> is_image = channels_first_images(graph);
  Rewriter rewriter(graph);
  Builder& b = rewriter.builder();
  for (const auto& [name, value] : graph.inputs()) {
    if (is_image[value.id()]) {
      const Value input = b.input(name, value.type().with_shape(permuted(value.shape(), to_channels_last())));
      rewriter.bind(value, ops::transpose(b, input, to_channels_first()));
    } else {
      rewriter.bind(value, b.input(name, value.type()));
    }
  }
  rewriter.copy_states();
  for (const Node* node : graph.nodes()) rewriter.copy(*node);
  for (const auto& [name, value] : graph.outputs()) {
    b.output(name, is_image[value.id()] ? ops::transpose(b, rewriter[value], to_channels_last()) : rewriter[value]);
  }
  rewriter.copy_state_updates();
  return b.finish();
}

}  // namespace firn::passes
