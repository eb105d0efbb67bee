// One way to run some consecutive steps, with its cost in time and memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/allocator.h"
#include "plan/lifetimes.h"
#include "plan/plan.h"

namespace firn::plan {

/// Scratch may hold pointers, also on a 64-bit host.
inline constexpr int64_t kScratchAlignment = 8;
inline constexpr size_t kMostFusedSteps = 32;

/// As the input of an Overlap: the stage's own workspace, whose first rings are done with before its last rows.
inline constexpr size_t kWorkspace = SIZE_MAX;

struct Ring {
  size_t buffer = 0;
  Placement placement;  // inside the workspace
};

struct StageLayout {
  Stage stage;
  int64_t cycles = 0;
  int64_t workspace_bytes = 0;  // the rings and the scratch
  std::vector<Ring> rings;
  std::vector<int64_t> scratch_offsets;  // inside the workspace, for each of the steps
  std::vector<Overlap> overlaps;         // between buffers
};

StageLayout lay_out_single(const Problem& problem, const Lifetimes& lifetimes, size_t step);

struct Fusion {
  size_t first_step = 0;
  size_t last_step = 0;
  int64_t rows_per_turn = 1;
  bool longest_branch_first = false;  // where two branches meet; either can need the shorter rings
};

/// Nothing if the steps cannot take turns.
std::optional<StageLayout> lay_out_fused(const Problem& problem, const Lifetimes& lifetimes, const Fusion& fusion);

/// Sets the stage's bytes_in_use from its rings, workspace and overlaps.
void count_bytes_in_use(const Problem& problem, const Lifetimes& lifetimes, StageLayout& layout);

}  // namespace firn::plan
