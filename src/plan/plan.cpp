// Searches for the stages: for a limit on the bytes in use, the fastest way to cut the steps into stages is a
// shortest path. Lowering the limit step by step traces the curve of speed against RAM.
#include "plan/plan.h"

#include <limits>

#include "plan/placement.h"

namespace firn::plan {
namespace {

constexpr int64_t kUnreachable = std::numeric_limits<int64_t>::max();

/// A stage to choose from. Its layout is large, so it is worked out again once chosen.
struct Option {
  Fusion fusion;
  int64_t cycles = 0;
  int64_t bytes = 0;
};

int64_t peak_bytes(const std::vector<Option>& stages) {
  int64_t peak = 0;
  for (const Option& stage : stages) peak = std::max(peak, stage.bytes);
  return peak;
}

class Search {
 public:
  explicit Search(const Problem& problem) : problem_(problem), lifetimes_(problem), ending_at_(problem.steps.size()) {
    for (size_t step = 0; step < problem.steps.size(); ++step) {
      singles_.push_back(lay_out_single(problem, lifetimes_, step));
      ending_at_[step].push_back({{step, step}, singles_[step].cycles, singles_[step].stage.bytes_in_use});
    }
  }

  void add_fusions() {
    // Large graphs get shorter chains, which keeps the time linear in their size.
    constexpr size_t kEffort = 4096;
    const size_t longest = std::clamp<size_t>(kEffort / std::max<size_t>(singles_.size(), 1), 6, kMostFusedSteps);
    for (size_t first = 0; first < singles_.size(); ++first) {
      for (size_t last = first + 1; last < std::min(first + longest, singles_.size()); ++last) {
        if (!add_fusions_of(first, last)) break;
      }
    }
  }

  /// The fastest stages that each use at most `limit` bytes; empty if there are none.
  [[nodiscard]] std::vector<Option> fastest_within(int64_t limit) const {
    std::vector<int64_t> cycles(ending_at_.size() + 1, kUnreachable);
    std::vector<const Option*> chosen(ending_at_.size() + 1);
    cycles[0] = 0;
    for (size_t last = 0; last < ending_at_.size(); ++last) {
      for (const Option& option : ending_at_[last]) {
        const int64_t before = cycles[option.fusion.first_step];
        if (option.bytes > limit || before == kUnreachable || before + option.cycles >= cycles[last + 1]) continue;
        cycles[last + 1] = before + option.cycles;
        chosen[last + 1] = &option;
      }
    }
    std::vector<Option> stages;
    for (size_t end = ending_at_.size(); chosen[end] != nullptr; end = chosen[end]->fusion.first_step) {
      stages.push_back(*chosen[end]);
    }
    std::ranges::reverse(stages);
    return stages;
  }

  /// The lowest limit that some stages meet.
  [[nodiscard]] int64_t least_limit() const {
    std::vector<int64_t> least(ending_at_.size() + 1, kUnreachable);
    least[0] = 0;
    for (size_t last = 0; last < ending_at_.size(); ++last) {
      for (const Option& option : ending_at_[last]) {
        least[last + 1] = std::min(least[last + 1], std::max(least[option.fusion.first_step], option.bytes));
      }
    }
    return least.back();
  }

  /// Adds the plan for these stages; if it takes clearly more than they need, also plans that move buffers.
  void add_plans(const std::vector<Option>& options, bool may_move, std::vector<Plan>& plans) const {
    std::vector<StageLayout> layouts;
    for (const Option& option : options) {
      const Fusion& fusion = option.fusion;
      layouts.push_back(fusion.first_step == fusion.last_step ? singles_[fusion.first_step]
                                                              : *lay_out_fused(problem_, lifetimes_, fusion));
    }
    plans.push_back(place_stages(problem_, lifetimes_, layouts));
    const int64_t peak = peak_bytes(options);
    if (!may_move || plans.back().arena_bytes <= peak + peak / 32) return;
    std::vector<size_t> creeping;
    for (size_t stage = 0; stage < layouts.size(); ++stage) {
      const std::vector<Overlap>& overlaps = layouts[stage].overlaps;
      if (overlaps.empty() || overlaps.front().distance <= 0 || 3 * options[stage].bytes < 2 * peak) continue;
      if (is_filled_by(layouts[stage].stage, overlaps.front().output)) creeping.push_back(stage);
    }
    if (!creeping.empty()) plans.push_back(place_stages(problem_, lifetimes_, layouts, creeping));
  }

 private:
  [[nodiscard]] bool is_filled_by(const Stage& stage, size_t buffer) const {
    const View all = {buffer, 0, problem_.buffers[buffer].bytes};
    return std::any_of(&problem_.steps[stage.first_step], &problem_.steps[stage.last_step] + 1,
                       [&](const Step& step) { return step.writes[0] == all; });
  }

  /// False if these steps cannot take turns, or are too many to; the same then goes for any longer chain.
  bool add_fusions_of(size_t first, size_t last) {
    int64_t unfused_bytes = 0;
    int64_t tile = 1;
    bool branches = false;
    int64_t most_rows = 1;
    int64_t all_rows = 0;
    for (size_t index = first; index <= last; ++index) {
      const Step& step = problem_.steps[index];
      unfused_bytes = std::max(unfused_bytes, singles_[index].stage.bytes_in_use);
      if (step.row_pixels % step.tile != 0) tile = std::max(tile, step.tile);
      branches |= step.reads.size() > 1;
      most_rows = std::max(most_rows, step.rows);
      all_rows += step.rows;
    }
    // Every turn costs flash, and time here, so long sequences go many rows at a time.
    constexpr int64_t kMostTurnsOfAStep = 256;
    constexpr int64_t kMostTurns = 2048;
    const int64_t fewest = round_up(most_rows, kMostTurnsOfAStep) / kMostTurnsOfAStep;
    if (all_rows / fewest > kMostTurns) return false;
    // Several rows in a turn pay only where single rows leave the kernels' tiles partly empty.
    for (int64_t rows = fewest; rows < fewest + std::min<int64_t>(tile, 4); ++rows) {
      for (const bool longest_first : {false, true}) {
        if (longest_first && !branches) continue;
        const Fusion fusion{first, last, rows, longest_first};
        const std::optional<StageLayout> layout = lay_out_fused(problem_, lifetimes_, fusion);
        if (!layout) return false;
        if (layout->stage.bytes_in_use < unfused_bytes) {
          ending_at_[last].push_back({fusion, layout->cycles, layout->stage.bytes_in_use});
        }
      }
    }
    return true;
  }

  const Problem& problem_;
  Lifetimes lifetimes_;
  std::vector<StageLayout> singles_;
  std::vector<std::vector<Option>> ending_at_;  // by last step
};

}  // namespace

std::vector<Plan> make_plans(const Problem& problem, bool fastest_only) {
  Search search(problem);
  std::vector<Option> stages = search.fastest_within(kUnreachable);
  std::vector<Plan> plans;
  search.add_plans(stages, !fastest_only, plans);
  if (fastest_only) return plans;
  search.add_fusions();
  const int64_t least = search.least_limit();
  while (peak_bytes(stages) > least) {
    // Steps of at least 1/64 bound the number of plans.
    const int64_t peak = peak_bytes(stages);
    stages = search.fastest_within(std::max(least, peak - 1 - peak / 64));
    search.add_plans(stages, true, plans);
  }
  std::ranges::stable_sort(plans, {}, &Plan::cycles);
  std::vector<Plan> worthwhile;
  for (Plan& plan : plans) {
    if (worthwhile.empty() || plan.arena_bytes < worthwhile.back().arena_bytes) worthwhile.push_back(std::move(plan));
  }
  return worthwhile;
}

}  // namespace firn::plan
