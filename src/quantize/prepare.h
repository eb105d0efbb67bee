// Rewrites of the float graph that keep its function and make it quantize better.
#pragma once

#include "quantize/quantize.h"

namespace firn::quantize {

/// Replaces operators with equal ones whose integer kernels exist, or are more accurate.
Graph prefer_integer_friendly(const Graph& graph);

/// Where a layer reads a concatenation of unlike ranges, such as a recurrent cell's input and state, scales up the
/// small parts. That takes one multiplication, in place of the conversion to a common grid.
Graph balance_concatenations(const Graph& graph, const data::Samples& samples, const Options& options);

/// Cross-layer equalization. A tensor has one scale, so channels with small values drown in it. Where only weighted
/// layers make and read a tensor, the makers scale such channels up and the readers scale them down again.
Graph equalize(const Graph& graph, const data::Samples& samples, const Options& options);

/// Where a first layer reads, or a last layer gives, quantities of unlike sizes, it is made to have them all on one
/// scale, and arithmetic beside it converts from and to their own. Gives nothing if there is no such layer.
std::optional<Graph> standardize_edges(const Graph& graph, const data::Samples& samples, const Options& options);

/// The same, only for dense layers that end in an output of one row.
std::optional<Graph> standardize_rows(const Graph& graph, const data::Samples& samples, const Options& options);

}  // namespace firn::quantize
