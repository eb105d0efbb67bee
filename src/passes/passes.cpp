#include "passes/passes.h"

#include <algorithm>

#include "ir/loop.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

class Pipeline {
 public:
  Pipeline(Graph graph, const PassObserver& observer) : graph_(std::move(graph)), observer_(observer) {}

  void run(std::string_view name, Graph (*pass)(const Graph&)) {
    graph_ = pass(graph_);
    if (observer_) observer_(name, graph_);
  }
  [[nodiscard]] const Graph& graph() const { return graph_; }

 private:
  Graph graph_;
  const PassObserver& observer_;
};

}  // namespace

Graph optimize(const Graph& graph, const Options& options) {
  Pipeline pipeline(graph, options.observer);
  if (options.channels_last_io) pipeline.run("make_io_channels_last", make_io_channels_last);

  pipeline.run("carry_last_steps", carry_last_steps);
  pipeline.run("trim_loops", trim_loops);
  pipeline.run("hoist_from_loops", hoist_from_loops);

  pipeline.run("remove_identities", remove_identities);
  pipeline.run("merge_movement", merge_movement);
  pipeline.run("canonicalize_arithmetic", canonicalize_arithmetic);
  pipeline.run("recognize_front_ends", options.to_quantize ? recognize_front_ends_to_quantize : recognize_front_ends);
  // Before the layout changes, while all the parts of a function still have one shape.
  pipeline.run("recognize_gated_activations", recognize_gated_activations);
  pipeline.run("recognize_functions", recognize_functions);
  pipeline.run("recognize_normalizations", recognize_normalizations);

  pipeline.run("sink_transposes", sink_transposes);
  // What stood on both sides of a transpose is adjacent now.
  pipeline.run("remove_identities", remove_identities);
  pipeline.run("merge_movement", merge_movement);

  pipeline.run("fuse_padding", fuse_padding);
  pipeline.run("fuse_cropping", fuse_cropping);
  // Those two leave the reshapes that stood around a one-dimensional pad or slice.
  pipeline.run("sink_transposes", sink_transposes);
  pipeline.run("merge_movement", merge_movement);

  pipeline.run("fold_affine_into_previous", fold_affine_into_previous);
  pipeline.run("fold_affine_into_next", fold_affine_into_next);
  pipeline.run("merge_affine", merge_affine);
  pipeline.run("fuse_activations", fuse_activations);
  // The scale of a BatchNorm after a ReLU stands alone now.
  pipeline.run("fold_affine_into_previous", fold_affine_into_previous);
  return pipeline.graph();
}

Graph shrink_loops(const Graph& graph, int64_t most_steps) {
  const auto is_loop = [](const Node* node) { return node->op.as<Loop>() != nullptr; };
  if (std::ranges::none_of(graph.nodes(), is_loop)) return graph;
  return block_loops(trim_loops(carry_last_steps(graph)), most_steps);
}

Graph optimize_integer(const Graph& graph, const IntegerOptions& options) {
  Pipeline pipeline(graph, options.observer);
  // In a fake-quantized model, conversions stood between these operators until it became integer.
  pipeline.run("fuse_padding", fuse_padding);
  pipeline.run("fuse_activations", fuse_activations);
  pipeline.run("join_front_end_conversions", join_front_end_conversions);
  if (options.fold_channels) pipeline.run("fold_channels", fold_channels);
  // TFLM takes neither tables nor a detector's integers.
  if (options.lookup_tables) pipeline.run("absorb_dequantization", absorb_dequantization);
  if (options.lookup_tables) pipeline.run("tabulate_functions", tabulate_functions);
  return pipeline.graph();
}

}  // namespace firn::passes
