// The planner's answer: which steps run together row by row, and where every buffer lies.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/problem.h"

namespace firn::plan {

/// One call of a step, for `Stage::rows_per_turn` rows or as many as are left.
struct Turn {
  size_t step = 0;
  int64_t first_row = 0;
};

/// An output that overlaps its input lies below it, so a chain of such steps creeps down the arena. To stop that, a
/// stage may write a buffer at `from`, and move it to its place afterwards.
struct Move {
  size_t buffer = 0;
  int64_t from = 0;
};

/// Consecutive steps that run as one: a single step in one call, or several that take turns.
struct Stage {
  size_t first_step = 0;
  size_t last_step = 0;
  int64_t rows_per_turn = 0;
  std::vector<Turn> turns;  // empty for a single step
  int64_t bytes_in_use = 0;
  std::optional<Move> move;

  [[nodiscard]] bool is_fused() const { return last_step > first_step; }
};

struct Placement {
  int64_t offset = 0;
  int64_t bytes = 0;      // that it takes up
  int64_t ring_rows = 0;  // if not 0, only so many rows are kept, and row y is at y % ring_rows
};

struct Plan {
  std::vector<Stage> stages;
  std::vector<Placement> buffers;
  std::vector<int64_t> scratch_offsets;  // by step
  int64_t arena_bytes = 0;
  int64_t cycles = 0;

  /// Where a buffer is while `stage` runs.
  [[nodiscard]] Placement placement(size_t buffer, const Stage& stage) const {
    return stage.move && stage.move->buffer == buffer ? Placement{stage.move->from, buffers[buffer].bytes}
                                                      : buffers[buffer];
  }
};

/// The plans worth having, from the fastest to the smallest: each has a smaller arena than the one before.
/// With `fastest_only`, just the first.
std::vector<Plan> make_plans(const Problem& problem, bool fastest_only = false);

}  // namespace firn::plan
