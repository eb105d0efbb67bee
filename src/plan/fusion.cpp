// Runs a chain of steps on paper, each computing rows just when a later one needs them. What that run keeps alive
// gives the rings' sizes, which of them can share memory, and how far the chain's output may overlap its input.
#include <bitset>
#include <map>
#include <numeric>

#include "plan/stage_layout.h"

namespace firn::plan {
namespace {

/// The ring (2 * member) and the scratch (2 * member + 1) of each step in a stage.
using Pieces = std::bitset<2 * kMostFusedSteps>;

struct Member {
  const Step* step = nullptr;
  std::vector<size_t> feeders;  // the members that write its streamed inputs
  std::vector<size_t> readers;
  bool has_ring = false;
  size_t host = 0;  // the member whose ring it writes to: itself, or a later one that then works in place
  size_t depth = 0;
  int64_t rows_done = 0;
  int64_t rows_kept = 0;  // the most at any time
};

/// A buffer from before the stage that only its members still read, and only row by row.
struct DyingInput {
  View view;
  std::vector<size_t> readers;
};

/// After a turn, a buffer that starts inside the stage has been written up to `end`.
struct Written {
  size_t turn = 0;
  size_t buffer = 0;
  int64_t end = 0;
};

class DryRun {
 public:
  DryRun(const Problem& problem, const Lifetimes& lifetimes, const Fusion& fusion)
      : problem_(problem),
        lifetimes_(lifetimes),
        fusion_(fusion),
        conflicts_(2 * kMostFusedSteps),
        last_turns_(2 * kMostFusedSteps) {
    layout_.stage = {fusion.first_step, fusion.last_step, fusion.rows_per_turn};
  }

  std::optional<StageLayout> lay_out() {
    if (!connect()) return std::nullopt;
    share_rings();
    find_dying_inputs();
    run();
    for (const auto& [buffers, distance] : distances_)
      layout_.overlaps.push_back({buffers.first, buffers.second, distance});
    std::vector<size_t> order(2 * members_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t piece) { return size_of_piece(piece).bytes; });
    StageLayout tightest = packed(order);
    if (!dying_inputs_.empty()) return tightest;
    // With no input to write over, the output can grow into the rings that are done with first.
    std::ranges::stable_sort(order, {}, [&](size_t piece) { return last_turns_[piece]; });
    StageLayout oldest_first = packed(order);
    return oldest_first.stage.bytes_in_use < tightest.stage.bytes_in_use ? oldest_first : tightest;
  }

 private:
  [[nodiscard]] bool ends_inside(size_t buffer) const {
    return lifetimes_.last(buffer) <= static_cast<int64_t>(fusion_.last_step);
  }
  [[nodiscard]] bool starts_inside(size_t buffer) const {
    return lifetimes_.first(buffer) >= static_cast<int64_t>(fusion_.first_step);
  }

  /// Links each step to those that feed it. False if one needs another's output whole, or cut into other rows.
  bool connect() {
    for (size_t index = fusion_.first_step; index <= fusion_.last_step; ++index) {
      Member member{.step = &problem_.steps[index]};
      if (member.step->access == Access::whole) return false;
      for (const Read& read : member.step->reads) {
        for (size_t earlier = 0; earlier < members_.size(); ++earlier) {
          const Step& feeder = *members_[earlier].step;
          if (feeder.writes[0].buffer != read.view.buffer) continue;
          if (!read.streamed || feeder.access == Access::fold || feeder.writes[0] != read.view ||
              feeder.rows != member.step->input_rows) {
            return false;
          }
          member.feeders.push_back(earlier);
          member.depth = std::max(member.depth, members_[earlier].depth + 1);
          members_[earlier].readers.push_back(members_.size());
        }
      }
      std::ranges::stable_sort(member.feeders, [&](size_t a, size_t b) {
        return fusion_.longest_branch_first ? members_[a].depth > members_[b].depth
                                            : members_[a].depth < members_[b].depth;
      });
      const View& output = member.step->writes[0];
      member.has_ring = member.step->access != Access::fold && starts_inside(output.buffer) &&
                        ends_inside(output.buffer) && output.bytes == problem_.buffers[output.buffer].bytes;
      members_.push_back(std::move(member));
    }
    return true;
  }

  /// A step that works item by item in place needs no ring before it, if it is that ring's only reader.
  void share_rings() {
    for (size_t index = 0; index < members_.size(); ++index) members_[index].host = index;
    for (size_t index = members_.size(); index-- > 0;) {
      const Member& member = members_[index];
      if (!member.has_ring || member.step->access != Access::items || member.step->write_lead != 0) continue;
      const auto guest = std::ranges::find_if(member.feeders, [&](size_t feeder) {
        return members_[feeder].has_ring && members_[feeder].readers.size() == 1 &&
               members_[feeder].step->writes[0].bytes == member.step->writes[0].bytes;
      });
      if (guest != member.feeders.end()) members_[*guest].host = member.host;
    }
  }

  void find_dying_inputs() {
    std::map<size_t, std::optional<DyingInput>> found;  // empty where a reader rules the buffer out
    for (size_t index = 0; index < members_.size(); ++index) {
      for (const Read& read : members_[index].step->reads) {
        if (starts_inside(read.view.buffer) || !ends_inside(read.view.buffer)) continue;
        std::optional<DyingInput>& input = found.try_emplace(read.view.buffer, DyingInput{read.view}).first->second;
        if (input && (!read.streamed || input->view != read.view)) input.reset();
        if (input) input->readers.push_back(index);
      }
    }
    for (const Member& member : members_) found.erase(member.step->writes[0].buffer);
    for (auto& [buffer, input] : found) {
      if (input) dying_inputs_.push_back(std::move(*input));
    }
  }

  void run() {
    // The ends of the chain advance in step with each other.
    for (;;) {
      const Member* slowest = nullptr;
      for (const Member& member : members_) {
        if (!member.readers.empty() || member.rows_done == member.step->rows) continue;
        if (slowest == nullptr || member.rows_done * slowest->step->rows < slowest->rows_done * member.step->rows) {
          slowest = &member;
        }
      }
      if (slowest == nullptr) break;
      compute(slowest - members_.data(), slowest->rows_done + 1);
    }
    for (size_t index = members_.size(); index-- > 0;) {
      const Member& member = members_[index];
      if (!member.has_ring || member.step->has_effects) compute(index, member.step->rows);
    }
  }

  void compute(size_t index, int64_t rows) {
    Member& member = members_[index];
    while (member.rows_done < rows) {
      const int64_t end = std::min(member.rows_done + fusion_.rows_per_turn, member.step->rows);
      for (const size_t feeder : member.feeders) compute(feeder, member.step->input_rows_end(end));
      take_turn(index, end);
      member.rows_done = end;
    }
  }

  [[nodiscard]] int64_t oldest_row_needed(const Member& member) const {
    int64_t row = member.rows_done;
    for (const size_t reader : member.readers) {
      row = std::min(row, members_[reader].step->first_input_row(members_[reader].rows_done));
    }
    return row;
  }

  void take_turn(size_t index, int64_t end) {
    Member& member = members_[index];
    const Step& step = *member.step;
    layout_.stage.turns.push_back({fusion_.first_step + index, member.rows_done});
    const int64_t pixels = round_up((end - member.rows_done) * step.row_pixels, step.tile);
    layout_.cycles += step.call_cycles + step.cycles * pixels / round_up(step.rows * step.row_pixels, step.tile);
    Member& host = members_[member.host];
    host.rows_kept = std::max(host.rows_kept, end - oldest_row_needed(host));
    note_pieces_in_use(index);
    if (!member.has_ring) note_write(step, end);
  }

  void note_pieces_in_use(size_t running) {
    Pieces in_use;
    for (size_t index = 0; index < members_.size(); ++index) {
      const Member& member = members_[index];
      if (index == running || oldest_row_needed(member) < member.rows_done) in_use[2 * member.host] = true;
      in_use[2 * index + 1] = index == running || member.step->access == Access::fold;
    }
    for (size_t piece = 0; piece < 2 * members_.size(); ++piece) {
      if (!in_use[piece]) continue;
      conflicts_[piece] |= in_use;
      last_turns_[piece] = layout_.stage.turns.size();
    }
  }

  /// Keeps the rows up to `end` of a step's output below what is still to be read of each dying input.
  void note_write(const Step& step, int64_t end) {
    const View& output = step.writes[0];
    if (!starts_inside(output.buffer)) return;
    const bool folds = step.access == Access::fold;
    if (folds && end < step.rows) return;
    const int64_t written = output.offset + (folds ? output.bytes : end * (output.bytes / step.rows));
    if (dying_inputs_.empty()) writes_.push_back({layout_.stage.turns.size(), output.buffer, written});
    for (const DyingInput& input : dying_inputs_) {
      int64_t& distance =
          distances_.try_emplace({input.view.buffer, output.buffer}, -problem_.buffers[input.view.buffer].bytes)
              .first->second;
      for (const size_t index : input.readers) {
        const Member& reader = members_[index];
        if (reader.rows_done == reader.step->rows) continue;
        const int64_t row_bytes = input.view.bytes / reader.step->input_rows;
        distance = std::max(distance,
                            written - input.view.offset - reader.step->first_input_row(reader.rows_done) * row_bytes);
      }
    }
  }

  [[nodiscard]] Placement size_of_piece(size_t piece) const {
    const Member& member = members_[piece / 2];
    if (piece % 2 == 1) return {.offset = -1, .bytes = member.step->scratch_bytes};
    // A multiple of the turn, so that the rows of one call never wrap.
    const int64_t rows = std::clamp<int64_t>(round_up(member.rows_kept, fusion_.rows_per_turn), 1, member.step->rows);
    const int64_t row_bytes = member.step->writes[0].bytes / member.step->rows;
    return {
        .offset = -1, .bytes = member.has_ring && member.host == piece / 2 ? rows * row_bytes : 0, .ring_rows = rows};
  }

  /// The layout with each piece in turn as low in the workspace as it goes.
  [[nodiscard]] StageLayout packed(const std::vector<size_t>& order) const {
    StageLayout layout = layout_;
    std::vector<Placement> pieces;
    for (size_t piece = 0; piece < order.size(); ++piece) pieces.push_back(size_of_piece(piece));
    std::vector<Forbidden> ranges;
    for (const size_t piece : order) {
      ranges.clear();
      for (size_t other = 0; other < pieces.size() && pieces[piece].bytes > 0; ++other) {
        if (pieces[other].offset < 0 || !conflicts_[piece][other]) continue;
        ranges.push_back({pieces[other].offset - pieces[piece].bytes, pieces[other].offset + pieces[other].bytes});
      }
      pieces[piece].offset = lowest_free_offset(ranges, piece % 2 == 0 ? 4 : kScratchAlignment);
      layout.workspace_bytes = std::max(layout.workspace_bytes, pieces[piece].offset + pieces[piece].bytes);
    }
    for (size_t index = 0; index < members_.size(); ++index) {
      const Member& member = members_[index];
      if (member.has_ring) layout.rings.push_back({member.step->writes[0].buffer, pieces[2 * member.host]});
      layout.scratch_offsets.push_back(pieces[2 * index + 1].offset);
    }
    add_workspace_overlaps(pieces, layout);
    count_bytes_in_use(problem_, lifetimes_, layout);
    return layout;
  }

  /// Keeps what is written below the pieces that are still to be used.
  void add_workspace_overlaps(const std::vector<Placement>& pieces, StageLayout& layout) const {
    std::map<size_t, int64_t> distances;  // by output buffer
    for (const Written& written : writes_) {
      int64_t lowest = layout.workspace_bytes;
      for (size_t piece = 0; piece < pieces.size(); ++piece) {
        if (pieces[piece].bytes > 0 && last_turns_[piece] >= written.turn)
          lowest = std::min(lowest, pieces[piece].offset);
      }
      int64_t& distance = distances.try_emplace(written.buffer, written.end - lowest).first->second;
      distance = std::max(distance, written.end - lowest);
    }
    for (const auto& [buffer, distance] : distances) layout.overlaps.push_back({kWorkspace, buffer, distance});
  }

  const Problem& problem_;
  const Lifetimes& lifetimes_;
  Fusion fusion_;
  std::vector<Member> members_;
  std::vector<DyingInput> dying_inputs_;
  std::vector<Pieces> conflicts_;
  std::vector<size_t> last_turns_;                          // by piece, counted from 1
  std::vector<Written> writes_;                             // if no input dies
  std::map<std::pair<size_t, size_t>, int64_t> distances_;  // by input and output buffer
  StageLayout layout_;
};

}  // namespace

std::optional<StageLayout> lay_out_fused(const Problem& problem, const Lifetimes& lifetimes, const Fusion& fusion) {
  return DryRun(problem, lifetimes, fusion).lay_out();
}

}  // namespace firn::plan
