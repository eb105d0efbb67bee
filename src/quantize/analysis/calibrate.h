// Runs the float model on the calibration data and records what its tensors hold.
#pragma once

#include "ir/interpreter.h"
#include "quantize/analysis/histogram.h"
#include "quantize/quantize.h"
#include "quantize/value_map.h"

namespace firn::quantize {

/// For each example, a graph's inputs followed by its states.
using Examples = std::vector<std::vector<Tensor>>;

struct Statistics {
  ValueMap<Histogram> values;  // of every float value that is not constant
  /// By a softmax's result: its input, without the distances that make no difference to it.
  ValueMap<Histogram> logits;
  /// Evenly spread over the samples, and no more than fit a fixed amount of memory.
  Examples examples;
};

inline constexpr int64_t kMostExamples = 512;

Statistics calibrate(const Graph& graph, const data::Samples& samples, int64_t most_examples, const Options& options);

/// At most `most` examples, spread as those of calibrate().
Examples take_examples(const Graph& graph, const data::Samples& samples, int64_t most, const Options& options);

using SampleObserver = std::function<void(int64_t sample, const Graph& graph, Value value, const Tensor& tensor)>;

/// Runs `graph` on all samples: side by side, so `observer` must be safe for that, unless the graph has state.
void observe(const Graph& graph, const data::Samples& samples, const Options& options, std::string_view stage,
             const SampleObserver& observer);

/// How many examples of `graph` to keep, if there are that many and no more than `most` are useful.
int64_t affordable_examples(const Graph& graph, int64_t most);

}  // namespace firn::quantize
