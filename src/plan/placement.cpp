#include "plan/placement.h"

namespace firn::plan {
namespace {

/// A block for each buffer, then one for each stage's workspace. Time counts in stages.
std::vector<Block> blocks_of(const Problem& problem, const Lifetimes& lifetimes,
                             const std::vector<StageLayout>& layouts) {
  std::vector<int64_t> stage_of = {-1};  // by step + 1
  for (int64_t stage = 0; stage < std::ssize(layouts); ++stage)
    stage_of.resize(layouts[stage].stage.last_step + 2, stage);
  stage_of.push_back(std::ssize(layouts));
  std::vector<Block> blocks(problem.buffers.size());
  for (size_t buffer = 0; buffer < blocks.size(); ++buffer) {
    if (!lifetimes.is_used(buffer)) continue;
    blocks[buffer] = {problem.buffers[buffer].bytes, stage_of[lifetimes.first(buffer) + 1],
                      stage_of[lifetimes.last(buffer) + 1]};
  }
  for (int64_t stage = 0; stage < std::ssize(layouts); ++stage) {
    for (const Ring& ring : layouts[stage].rings) blocks[ring.buffer].bytes = 0;
    blocks.push_back({layouts[stage].workspace_bytes, stage, stage, kScratchAlignment});
  }
  return blocks;
}

void leave_room_for_overreads(const Problem& problem, Plan& plan) {
  for (const Stage& stage : plan.stages) {
    for (size_t step = stage.first_step; step <= stage.last_step; ++step) {
      for (const Read& read : problem.steps[step].reads) {
        const Placement placement = plan.placement(read.view.buffer, stage);
        plan.arena_bytes =
            std::max(plan.arena_bytes, placement.offset + placement.bytes + problem.steps[step].overread_bytes);
      }
    }
  }
}

}  // namespace

Plan place_stages(const Problem& problem, const Lifetimes& lifetimes, const std::vector<StageLayout>& layouts,
                  const std::vector<size_t>& moving) {
  std::vector<Block> blocks = blocks_of(problem, lifetimes, layouts);
  std::vector<Overlap> overlaps;
  std::vector<size_t> first_places(layouts.size());  // the block that a moving stage writes to
  for (size_t stage = 0; stage < layouts.size(); ++stage) {
    std::vector<Overlap> own = layouts[stage].overlaps;
    for (Overlap& overlap : own) {
      if (overlap.input == kWorkspace) overlap.input = problem.buffers.size() + stage;
    }
    if (std::ranges::binary_search(moving, stage)) {
      const size_t buffer = own.front().output;
      first_places[stage] = blocks.size();
      blocks.push_back({blocks[buffer].bytes, blocks[buffer].first, blocks[buffer].first});
      blocks[buffer].last = std::max(++blocks[buffer].first, blocks[buffer].last);
      for (Overlap& overlap : own) overlap.output = overlap.output == buffer ? first_places[stage] : overlap.output;
    }
    overlaps.insert(overlaps.end(), own.begin(), own.end());
  }
  const Allocation allocation = allocate(blocks, overlaps);

  Plan plan{.arena_bytes = allocation.bytes};
  for (size_t buffer = 0; buffer < problem.buffers.size(); ++buffer) {
    plan.buffers.push_back({allocation.offsets[buffer], blocks[buffer].bytes});
  }
  for (const StageLayout& layout : layouts) {
    const int64_t workspace = allocation.offsets[problem.buffers.size() + plan.stages.size()];
    for (const Ring& ring : layout.rings) {
      plan.buffers[ring.buffer] = ring.placement;
      plan.buffers[ring.buffer].offset += workspace;
    }
    for (const int64_t offset : layout.scratch_offsets) plan.scratch_offsets.push_back(workspace + offset);
    plan.stages.push_back(layout.stage);
    plan.cycles += layout.cycles;
  }
  for (const size_t stage : moving) {
    const Move move{layouts[stage].overlaps.front().output, allocation.offsets[first_places[stage]]};
    if (move.from == plan.buffers[move.buffer].offset) continue;
    plan.stages[stage].move = move;
    plan.cycles += 2 * problem.buffers[move.buffer].bytes;
  }
  leave_room_for_overreads(problem, plan);
  return plan;
}

}  // namespace firn::plan
