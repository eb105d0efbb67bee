// Turns a model of a sliding window into one that takes only the window's newest frames. See docs/streaming.md.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace firn::passes {

/// The first input slides along `axis`, by `step` frames at each invocation.
struct Slide {
  int64_t axis = 0;
  int64_t step = 1;
};

/// A layer that is computed in full at each invocation, although it reads nothing else that is.
struct WholeLayer {
  Origin origin;
  std::string op;
  std::string reason;
  int64_t followers = 0;  // the later layers that are computed in full because of it
};

struct Streaming {
  Slide slide;  // its axis is not negative
  int64_t window = 1;
  int64_t window_macs = 0;  // of the whole-window model
  std::vector<WholeLayer> whole_layers;

  /// The invocations after which the outputs are those of the whole window.
  [[nodiscard]] int64_t warm_up() const { return (window + slide.step - 1) / slide.step; }
};

struct Streamed {
  Graph graph;
  Streaming streaming;
};

/// Where the rows come from that the edge at the window's start reads.
enum class OldestRows {
  kept,        // so each ring spans the window
  recomputed,  // from the input: less RAM, more time
};

/// The result keeps rows in ops::Ring states. Throws, saying what would work, if `slide` does not fit the model.
Streamed stream(const Graph& graph, Slide slide, OldestRows oldest = OldestRows::kept);

}  // namespace firn::passes
