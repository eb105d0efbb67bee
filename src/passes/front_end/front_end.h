// The steps of recognize_front_ends, in their order. Each stands in the file of its name.
#pragma once

#include "ir/graph.h"

namespace firn::passes {

Graph recognize_fourier_weights(const Graph& graph);
Graph join_framing(const Graph& graph);
Graph join_magnitudes(const Graph& graph);
Graph join_filter_banks(const Graph& graph);
Graph join_logarithms(const Graph& graph);

}  // namespace firn::passes
