#include "plan/stage_layout.h"

namespace firn::plan {
namespace {

/// How far above the output the streamed `input` must start, so that nothing is overwritten before it is read.
int64_t safe_distance(const Step& step, const View& input) {
  const View& output = step.writes.front();
  if (step.access == Access::fold) return -input.bytes;
  int64_t distance = 0;
  if (step.access == Access::items) {
    // The gap changes linearly with the item, so it is widest at one end.
    for (const int64_t written : {std::min(step.write_lead, step.items), step.items}) {
      const int64_t consumed = std::max<int64_t>(0, written - step.write_lead);
      distance = std::max(distance, written * (output.bytes / step.items) - consumed * (input.bytes / step.items));
    }
    return distance;
  }
  for (int64_t written = 1; written <= step.rows; ++written) {
    const int64_t consumed = step.first_input_row(std::max<int64_t>(0, written - step.write_lead));
    distance = std::max(distance, written * (output.bytes / step.rows) - consumed * (input.bytes / step.input_rows));
  }
  return distance;
}

}  // namespace

StageLayout lay_out_single(const Problem& problem, const Lifetimes& lifetimes, size_t index) {
  const Step& step = problem.steps[index];
  StageLayout layout{.stage = {index, index}, .cycles = step.cycles, .workspace_bytes = step.scratch_bytes};
  layout.scratch_offsets = {0};
  const auto now = static_cast<int64_t>(index);
  if (step.access != Access::whole && step.write_lead >= 0 && lifetimes.first(step.writes[0].buffer) == now) {
    const View& output = step.writes[0];
    for (const Read& read : step.reads) {
      const auto read_otherwise = [&](const Read& other) {
        return other.view.buffer == read.view.buffer && (!other.streamed || other.view != read.view);
      };
      if (lifetimes.last(read.view.buffer) != now || std::ranges::any_of(step.reads, read_otherwise)) continue;
      layout.overlaps.push_back(
          {read.view.buffer, output.buffer, safe_distance(step, read.view) + output.offset - read.view.offset});
    }
  }
  count_bytes_in_use(problem, lifetimes, layout);
  return layout;
}

void count_bytes_in_use(const Problem& problem, const Lifetimes& lifetimes, StageLayout& layout) {
  int64_t bytes = lifetimes.bytes_during(layout.stage.first_step, layout.stage.last_step) + layout.workspace_bytes;
  for (const Ring& ring : layout.rings) bytes -= problem.buffers[ring.buffer].bytes;
  int64_t shared = 0;
  for (const Overlap& overlap : layout.overlaps) {
    const int64_t output = problem.buffers[overlap.output].bytes;
    const int64_t input = overlap.input == kWorkspace ? layout.workspace_bytes : problem.buffers[overlap.input].bytes;
    shared = std::max(shared, std::min({input, output, output - overlap.distance}));
  }
  layout.stage.bytes_in_use = bytes - shared;
}

}  // namespace firn::plan
