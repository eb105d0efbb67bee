// Rewrites of whole graphs. Each keeps what the graph computes: integers bit for bit, floats up to rounding.
#pragma once

#include <functional>
#include <string_view>

#include "ir/graph.h"

namespace firn::passes {

/// Sees the graph after each pass, to print or verify it.
using PassObserver = std::function<void(std::string_view pass, const Graph& graph)>;

struct Options {
  /// --io-layout nhwc: inputs and outputs that are channels-first images become channels-last.
  bool channels_last_io = false;
  /// Calibration follows, so layers that integers serve stay layers.
  bool to_quantize = false;
  PassObserver observer;
};

/// Cancels transposes, and folds and fuses layers. For any imported graph, before quantization.
Graph optimize(const Graph& graph, const Options& options = {});

struct IntegerOptions {
  /// Removes the channels that hold one value, or that nothing reads.
  bool fold_channels = true;
  /// Turns chains of int8 functions of one tensor into one Lookup. For C: TFLM has no such operator.
  bool lookup_tables = true;
  PassObserver observer;
};

/// Exact savings on quantized operators, for the graph that goes to an emitter. Float operators stay as they are.
Graph optimize_integer(const Graph& graph, const IntegerOptions& options = {});

/// Makes every int64 tensor int32, except the biases of 16-bit layers. Throws if a constant does not fit.
Graph narrow_int64(const Graph& graph);

/// Has loops keep only the steps that are read, and make their input products at most so many steps at a time. More
/// than one takes a loop within the loop.
Graph shrink_loops(const Graph& graph, int64_t most_steps);

/// Replaces each Loop with a copy of its body for every step. The copies share their weights.
Graph unroll_loops(const Graph& graph);

}  // namespace firn::passes
