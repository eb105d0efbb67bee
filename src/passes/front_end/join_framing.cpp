//     signal -> any cutting into frames -> * window -> pad -> transform of each row   =>   spectrogram(signal)
#include "ops/composite/spectrogram.h"
#include "passes/front_end/element_trace.h"
#include "passes/front_end/front_end.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

/// Frames of `source`, seen as signals of `samples` each.
struct FoundFrames {
  Value source;
  int64_t samples = 0;
  int64_t start = 0;
  int64_t hop = 1;
  int64_t count = 1;
  std::vector<float> window;
};

/// `trace` is of rows of `width`.
std::optional<FoundFrames> frames_in(const ElementTrace& trace, int64_t width, int64_t samples) {
  const std::vector<int64_t>& indices = trace.indices;
  const int64_t rows = std::ssize(indices) / width;
  const int64_t signals = trace.source.type().count() / samples;
  int64_t size = width;
  while (size > 0 && indices[size - 1] < 0) --size;
  if (size == 0 || rows % signals != 0) return std::nullopt;
  const int64_t count = rows / signals;
  FoundFrames found{trace.source, samples,
                    indices[0],   count > 1 ? indices[width] - indices[0] : size,
                    count,        {trace.gains.begin(), trace.gains.begin() + size}};
  if (found.start < 0 || found.hop < 1 || found.start + (count - 1) * found.hop + size > samples) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t row = i / width;
    const int64_t column = i % width;
    const int64_t expected = row / count * samples + found.start + row % count * found.hop + column;
    if (column < size ? indices[i] != expected || trace.gains[i] != found.window[column] : indices[i] >= 0) {
      return std::nullopt;
    }
  }
  return found;
}

/// The frames that lie furthest back. A signal is a value's last axis that is longer than 1, or the whole of it.
std::optional<FoundFrames> earliest_frames(Value rows) {
  std::optional<FoundFrames> earliest;
  for (ElementTrace trace(rows); trace.step_back() && trace.source.type().count() > 0;) {
    int64_t last = 1;
    for (const int64_t size : trace.source.shape()) last = size > 1 ? size : last;
    for (const int64_t samples : {trace.source.type().count(), last}) {
      if (auto found = frames_in(trace, rows.size(1), samples)) earliest = std::move(found);
    }
  }
  return earliest;
}

}  // namespace

Graph join_framing(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    const auto* transform = node.op.as<ops::Spectrogram>();
    if (transform == nullptr || node.inputs[0].size(1) != node.inputs[1].size(0)) return std::nullopt;
    const std::optional<FoundFrames> frames = earliest_frames(node.inputs[0]);
    if (!frames) return std::nullopt;

    Builder& b = rewriter.builder();
    const int64_t size = std::ssize(frames->window);
    const int64_t end = frames->start + (frames->count - 1) * frames->hop + size;
    Values inputs = rewriter[node.inputs];
    inputs[0] = ops::reshape(b, rewriter[frames->source], {-1, frames->samples});
    // Samples after the last frame may stay if they are too few for another.
    inputs[0] = ops::slice(b, inputs[0], 1, frames->start, frames->samples - end < frames->hop ? frames->samples : end);
    inputs[1] =
        ops::mul(b, ops::slice(b, inputs[1], 0, 0, size), b.constant(Tensor::from_floats({size}, frames->window)));
    ops::Spectrogram joined = *transform;
    joined.hop = frames->hop;
    return replace_with(ops::reshape(b, b.add(joined, inputs), node.output().shape()));
  });
}

}  // namespace firn::passes
