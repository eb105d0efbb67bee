#include "plan/check.h"

#include <map>

#include "support/diagnostics.h"

namespace firn::plan {
namespace {

// Reads and writes advance at steady rates, so a long step has them closest near its start or its end.
constexpr int64_t kPartsAtEachEnd = 1 << 14;

/// Which bytes of which buffer a stretch of the arena holds.
struct Content {
  int64_t owner = -1;  // a buffer; scratch counts on from the last buffer
  int64_t shift = 0;   // the offset in the buffer less the offset in the arena

  bool operator==(const Content&) const = default;
};

struct Stretch {
  int64_t start = 0;
  int64_t end = 0;
  Content content;
};

class ArenaModel {
 public:
  explicit ArenaModel(int64_t bytes) : bytes_(bytes) {}

  void write(const Stretch& stretch) {
    if (!is_inside_and_not_empty(stretch)) return;
    const Content after = std::prev(from_.upper_bound(stretch.end))->second;
    from_.erase(from_.lower_bound(stretch.start), from_.upper_bound(stretch.end));
    if (std::prev(from_.lower_bound(stretch.start))->second != stretch.content) from_[stretch.start] = stretch.content;
    if (after != stretch.content) from_[stretch.end] = after;
  }

  void read(const Stretch& stretch) const {
    if (!is_inside_and_not_empty(stretch)) return;
    // Equal neighbours are always merged, so one entry must cover it all.
    const auto next = from_.upper_bound(stretch.start);
    if (std::prev(next)->second != stretch.content || (next != from_.end() && next->first < stretch.end)) {
      throw internal_error("the memory plan loses buffer {} at offset {}", stretch.content.owner, stretch.start);
    }
  }

 private:
  [[nodiscard]] bool is_inside_and_not_empty(const Stretch& stretch) const {
    if (stretch.start < 0 || stretch.end > bytes_) throw internal_error("the memory plan leaves the arena");
    return stretch.end > stretch.start;
  }

  int64_t bytes_;
  std::map<int64_t, Content> from_ = {{-1, {}}};  // each entry holds until the next
};

class Checker {
 public:
  Checker(const Problem& problem, const Plan& plan)
      : problem_(problem), plan_(plan), arena_(plan.arena_bytes), rows_done_(problem.steps.size()) {}

  void run() {
    for (size_t buffer = 0; buffer < problem_.buffers.size(); ++buffer) {
      if (problem_.buffers[buffer].filled_before) arena_.write(whole({buffer, 0, problem_.buffers[buffer].bytes}));
    }
    size_t next_step = 0;
    for (const Stage& stage : plan_.stages) {
      if (stage.first_step != next_step) throw internal_error("the memory plan skips step {}", next_step);
      next_step = stage.last_step + 1;
      stage_ = &stage;
      if (!stage.is_fused()) play_alone(stage.first_step);
      for (const Turn& turn : stage.turns) play_turn(turn, stage.rows_per_turn);
      if (stage.move) play_move(*stage.move);
    }
    stage_ = &outside_;
    if (next_step != problem_.steps.size()) throw internal_error("the memory plan stops at step {}", next_step);
    for (size_t buffer = 0; buffer < problem_.buffers.size(); ++buffer) {
      if (problem_.buffers[buffer].needed_after) arena_.read(whole({buffer, 0, problem_.buffers[buffer].bytes}));
    }
  }

 private:
  /// Parts `first` to `end` of the `parts` that `view` is cut into; in a ring they are rows, and must not wrap.
  [[nodiscard]] Stretch part(const View& view, int64_t parts, int64_t first, int64_t end) const {
    const Placement placement = plan_.placement(view.buffer, *stage_);
    const int64_t size = view.bytes / parts;
    const int64_t inside = view.offset + size * (placement.ring_rows > 0 ? first % placement.ring_rows : first);
    if (inside + size * (end - first) > placement.bytes) throw internal_error("the memory plan overruns a buffer");
    const int64_t start = placement.offset + inside;
    return {
        start, start + size * (end - first), {static_cast<int64_t>(view.buffer), view.offset + size * first - start}};
  }

  [[nodiscard]] Stretch whole(const View& view) const { return part(view, 1, 0, 1); }

  [[nodiscard]] Stretch scratch(size_t step) const {
    const int64_t start = plan_.scratch_offsets[step];
    return {start, start + problem_.steps[step].scratch_bytes, {static_cast<int64_t>(problem_.buffers.size() + step)}};
  }

  /// Reads what the outputs `first` to `end`, of `parts`, are computed from.
  void read_inputs(const Step& step, int64_t parts, int64_t first, int64_t end) const {
    for (const Read& read : step.reads) {
      const Placement placement = plan_.placement(read.view.buffer, *stage_);
      if (placement.offset + placement.bytes + step.overread_bytes > plan_.arena_bytes) {
        throw internal_error("the memory plan lets a kernel read past the arena");
      }
      if (!read.streamed) {
        arena_.read(whole(read.view));
      } else if (step.access != Access::window) {
        arena_.read(part(read.view, parts, first, end));
      } else {
        const int64_t last =
            std::min((end - 1) * step.stride - step.pad + step.window_rows, step.input_rows * step.spread);
        for (int64_t at = std::max<int64_t>(first * step.stride - step.pad, 0); at < last; ++at) {
          const int64_t row = at / step.spread;
          if (at % step.spread == 0) arena_.read(part(read.view, step.input_rows, row, row + 1));
        }
      }
    }
  }

  void play_alone(size_t index) {
    const Step& step = problem_.steps[index];
    arena_.write(scratch(index));
    if (step.access == Access::whole || step.write_lead < 0) {
      for (const View& write : step.writes) arena_.write(whole(write));
      for (const Read& read : step.reads) arena_.read(whole(read.view));
      for (const View& write : step.writes) arena_.read(whole(write));
    } else if (step.access == Access::fold || can_be_played_at_once(step)) {
      for (const Read& read : step.reads) arena_.read(whole(read.view));
      arena_.write(whole(step.writes[0]));
      for (const Read& read : step.reads) {
        if (!read.streamed) arena_.read(whole(read.view));
      }
    } else {
      const int64_t parts = step.access == Access::items ? step.items : step.rows;
      for (int64_t n = 0; n < parts; ++n) {
        if (n == kPartsAtEachEnd && parts > 2 * kPartsAtEachEnd) {
          n = parts - kPartsAtEachEnd;
          arena_.write(part(step.writes[0], parts, kPartsAtEachEnd, n));
        }
        read_inputs(step, parts, n, n + 1);
        arena_.write(part(step.writes[0], parts, n, n + 1));
        if (step.write_lead > 0) read_inputs(step, parts, std::max<int64_t>(0, n + 1 - step.write_lead), n + 1);
      }
    }
    arena_.read(scratch(index));
  }

  /// A short cut for elementwise steps, which have too many items to play: the order cannot matter if each input
  /// is clear of the output, or has its items each at or above the item that is computed from it.
  [[nodiscard]] bool can_be_played_at_once(const Step& step) const {
    const Stretch output = whole(step.writes[0]);
    return std::ranges::all_of(step.reads, [&](const Read& read) {
      const Stretch input = whole(read.view);
      const bool ahead = step.access == Access::items && step.write_lead == 0 && input.start >= output.start &&
                         input.end >= output.end;
      return ahead || input.start >= output.end || input.end <= output.start;
    });
  }

  void play_turn(const Turn& turn, int64_t rows) {
    const Step& step = problem_.steps[turn.step];
    if (turn.first_row != rows_done_[turn.step]) throw internal_error("the memory plan skips rows");
    const int64_t end = rows_done_[turn.step] = std::min(turn.first_row + rows, step.rows);
    const bool folds = step.access == Access::fold;
    if (!folds || turn.first_row == 0) arena_.write(scratch(turn.step));
    // An input that the step replaces in place is read before the write, and any other must outlast it.
    Step rest = step;
    if (step.access == Access::items && step.write_lead == 0) {
      read_inputs(step, step.rows, turn.first_row, end);
      const Stretch output = part(step.writes[0], step.rows, turn.first_row, end);
      std::erase_if(rest.reads, [&](const Read& read) {
        if (!read.streamed) return false;
        const Stretch input = part(read.view, step.rows, turn.first_row, end);
        return input.start == output.start && input.end == output.end;
      });
    }
    if (!folds) arena_.write(part(step.writes[0], step.rows, turn.first_row, end));
    if (folds && end == step.rows) arena_.write(whole(step.writes[0]));
    read_inputs(rest, step.rows, turn.first_row, end);
    arena_.read(scratch(turn.step));
  }

  void play_move(const Move& move) {
    const Placement& place = plan_.buffers[move.buffer];
    const View all = {move.buffer, 0, place.bytes};
    arena_.read(whole(all));
    stage_ = &outside_;
    arena_.write(whole(all));
  }

  const Problem& problem_;
  const Plan& plan_;
  const Stage outside_{};  // stands for the time before, between and after the stages
  const Stage* stage_ = &outside_;
  ArenaModel arena_;
  std::vector<int64_t> rows_done_;
};

}  // namespace

void check(const Problem& problem, const Plan& plan) { Checker(problem, plan).run(); }

}  // namespace firn::plan
