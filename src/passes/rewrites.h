// The single passes, for the pipelines in passes.cpp and for tests. Each stands in the file of its name, with the
// pattern that it matches at the top.
#pragma once

#include "ir/graph.h"

namespace firn::passes {

// simplify/
Graph remove_identities(const Graph& graph);
Graph merge_movement(const Graph& graph);
Graph canonicalize_arithmetic(const Graph& graph);
Graph recognize_gated_activations(const Graph& graph);
Graph recognize_functions(const Graph& graph);
Graph recognize_normalizations(const Graph& graph);

// front_end/front_end.cpp
Graph recognize_front_ends(const Graph& graph);
Graph recognize_front_ends_to_quantize(const Graph& graph);
Graph join_front_end_conversions(const Graph& graph);

// layout/
Graph make_io_channels_last(const Graph& graph);
Graph sink_transposes(const Graph& graph);

// fold/
Graph fold_affine_into_previous(const Graph& graph);
Graph fold_affine_into_next(const Graph& graph);
Graph merge_affine(const Graph& graph);
Graph fuse_activations(const Graph& graph);
Graph fuse_padding(const Graph& graph);
Graph fuse_cropping(const Graph& graph);

// loops/
Graph carry_last_steps(const Graph& graph);
Graph trim_loops(const Graph& graph);
Graph hoist_from_loops(const Graph& graph);
Graph block_loops(const Graph& graph, int64_t most_steps);

// integer/
Graph absorb_dequantization(const Graph& graph);
Graph fold_channels(const Graph& graph);
Graph tabulate_functions(const Graph& graph);

}  // namespace firn::passes
