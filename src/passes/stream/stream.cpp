// Three walks: forward for how each value slides, backward for the rows of it that one invocation needs, and
// forward to build. A needed row that an earlier invocation has seen comes from a ring; any other is computed.
#include "passes/stream/stream.h"

#include "ops/ring.h"
#include "ops/strides.h"
#include "passes/match.h"
#include "passes/stream/course.h"
#include "support/text.h"

namespace firn::passes {
namespace {

using RowRanges = std::vector<RowRange>;

/// The same rows, ascending, with a gap between any two ranges.
RowRanges merged(RowRanges ranges) {
  std::ranges::sort(ranges, {}, &RowRange::first);
  RowRanges result;
  for (const RowRange& range : ranges) {
    if (range.size() == 0) continue;
    if (result.empty() || range.first > result.back().end) result.push_back(range);
    result.back().end = std::max(result.back().end, range.end);
  }
  return result;
}

/// Some rows of an old value, in the new graph.
struct Piece {
  RowRange rows;
  Value value;
};

/// What is known of one value of the whole-window graph.
struct Track {
  std::optional<Course> course;
  std::optional<Obstacle> obstacle;
  RowRanges needed;
  RowRanges computed;
  RowRange recalled;          // the least range that holds all the needed rows that come from the ring
  std::vector<Piece> pieces;  // the needed rows
};

class Streamer {
 public:
  Streamer(const Graph& graph, Slide slide)
      : graph_(graph), input_(graph.inputs()[0].value), timelines_(graph.value_count()), tracks_(graph.value_count()) {
    timelines_[input_.id()] = {slide.axis, slide.step, {0, input_.size(slide.axis)}};
    track(input_).course = Course{*timelines_[input_.id()]};
    for (const Node* node : graph_.nodes()) follow(*node);
  }
  Streamer(const Streamer&) = delete;
  Streamer& operator=(const Streamer&) = delete;

  /// The first node whose stride the step does not fit; null if there is none.
  [[nodiscard]] const Node* misfit() const { return misfit_; }
  [[nodiscard]] const Obstacle& obstacle_of(const Node& node) const { return *tracks_[node.output().id()].obstacle; }

  Graph build(OldestRows oldest) {
    for (const Port& output : graph_.outputs()) need_whole(output.value);
    for (size_t index = graph_.nodes().size(); index-- > 0;) trace_needs(*graph_.nodes()[index], oldest);
    settle(input_, OldestRows::kept);

    Rewriter rewriter(graph_);
    add_inputs(rewriter);
    for (const Node* node : graph_.nodes()) add_node(rewriter, *node);
    rewriter.copy_outputs();
    return rewriter.builder().finish();
  }

  /// After build().
  [[nodiscard]] std::vector<WholeLayer> whole_layers() const {
    std::vector<WholeLayer> layers;
    std::vector<std::optional<size_t>> causes(graph_.value_count());  // indices into `layers`
    for (const Node* node : graph_.nodes()) {
      const std::optional<std::string> reason = reason_to_be_whole(*node);
      std::optional<size_t> cause;
      for (const Value input : node->inputs) cause = std::max(cause, causes[input.id()]);
      if (cause) {
        layers[*cause].followers += is_any<ops::Reshape>(node->op) ? 0 : 1;
      } else if (reason) {
        cause = layers.size();
        layers.push_back({node->origin, std::string(node->op.name()), *reason});
      }
      if (!reason && tracks_[node->output().id()].course && !tracks_[node->output().id()].course->rearranges) continue;
      for (const Value output : node->outputs) causes[output.id()] = cause;
    }
    return layers;
  }

 private:
  Track& track(Value value) { return tracks_[value.id()]; }
  [[nodiscard]] RowRange all_rows(Value value) const {
    return {0, value.size(tracks_[value.id()].course->timeline.axis)};
  }

  void follow(const Node& node) {
    if (std::ranges::none_of(node.inputs, [&](Value input) { return timelines_[input.id()].has_value(); })) return;
    Track& result = track(node.output());
    std::variant<Course, Obstacle> way = course_of(node, timelines_);
    if (const auto* obstacle = std::get_if<Obstacle>(&way)) {
      result.obstacle = *obstacle;
      if (obstacle->step_factor > 1 && misfit_ == nullptr) misfit_ = &node;
      return;
    }
    result.course = std::get<Course>(std::move(way));
    // A single row is new each time, and has no axis to follow.
    if (all_rows(node.output()).size() > 1) timelines_[node.output().id()] = result.course->timeline;
  }

  void need_whole(Value value) {
    if (track(value).course) track(value).needed.push_back(all_rows(value));
  }

  void trace_needs(const Node& node, OldestRows oldest) {
    const Track& result = track(node.output());
    if (!result.course) {
      for (const Value input : node.inputs) need_whole(input);
      return;
    }
    settle(node.output(), oldest);
    for (const RowRange& rows : result.computed) {
      for (const RowsOf& read : result.course->cut(rows).reads) {
        if (timelines_[read.value.id()]) {
          track(read.value).needed.push_back(read.rows);
        } else {
          need_whole(read.value);
        }
      }
    }
  }

  /// Divides the needed rows into those to compute and those to recall.
  void settle(Value value, OldestRows oldest) {
    Track& own = track(value);
    own.computed = own.needed = merged(own.needed);
    const RowRange seen = own.course->timeline.seen();
    if (own.course->rearranges || seen.size() == 0) return;
    RowRanges computed;
    for (const RowRange& rows : own.needed) {
      if (oldest == OldestRows::recomputed && rows.first == 0 && rows.end < seen.end) {
        computed.push_back(rows);
        continue;
      }
      computed.push_back(rows.within({0, seen.first}));
      computed.push_back(rows.within({seen.end, rows.end}));
      const RowRange old = rows.within(seen);
      if (old.size() > 0) own.recalled = {own.recalled.size() > 0 ? own.recalled.first : old.first, old.end};
    }
    if (own.recalled.size() > 0) computed.push_back(own.course->timeline.newest());
    own.computed = merged(computed);
  }

  static Value rows_among(Builder& b, const std::vector<Piece>& pieces, int64_t axis, RowRange rows) {
    for (const Piece& piece : pieces) {
      if (rows.within(piece.rows) == rows) return rows_of(b, piece.value, axis, rows.moved(-piece.rows.first));
    }
    throw internal_error("streaming lacks the rows from {} to {}", rows.first, rows.end);
  }

  void add_inputs(Rewriter& rewriter) {
    Builder& b = rewriter.builder();
    const Timeline& time = *timelines_[input_.id()];
    Shape shape = input_.shape();
    shape[time.axis] = time.shift;
    const Value frames = b.input(graph_.inputs()[0].name, input_.type().with_shape(shape));
    for (const Port& other : std::span(graph_.inputs()).subspan(1)) {
      rewriter.bind(other.value, b.input(other.name, other.value.type()));
    }
    b.set_origin({{graph_.inputs()[0].name}, "input"});
    assemble(rewriter, input_, {{time.newest(), frames}});
  }

  void add_node(Rewriter& rewriter, const Node& node) {
    Builder& b = rewriter.builder();
    b.set_origin(node.origin);
    const Track& result = track(node.output());
    if (!result.course) {
      rewriter.copy(node);
      return;
    }
    std::vector<Piece> computed;
    for (const RowRange& rows : result.computed) {
      const Cut cut = result.course->cut(rows);
      Values reads;
      for (const RowsOf& read : cut.reads) {
        reads.push_back(timelines_[read.value.id()] ? rows_among(b, track(read.value).pieces, read.axis, read.rows)
                                                    : rows_of(b, rewriter[read.value], read.axis, read.rows));
      }
      computed.push_back({cut.made, cut.build(rewriter, reads)});
    }
    assemble(rewriter, node.output(), computed);
  }

  /// Joins the needed rows of `value` from the computed ones and from a ring, which takes in the newest.
  void assemble(Rewriter& rewriter, Value value, const std::vector<Piece>& computed) {
    Builder& b = rewriter.builder();
    Track& own = track(value);
    const Timeline& time = own.course->timeline;
    const ops::AroundAxis around = ops::around_axis(value.shape(), time.axis);
    const int64_t row_bytes = around.inner * size_of(value.dtype());
    const ops::Ring ring{around.outer, (time.steady.end - own.recalled.first) * row_bytes};
    Value kept;
    if (own.recalled.size() > 0) {
      const Value before = b.state(b.origin().name(), Tensor(ring.type()));
      kept = b.add(ops::RingPush{ring}, {before, rows_among(b, computed, time.axis, time.newest())});
      b.update_state(before, kept);
    }
    for (const RowRange& rows : own.needed) {
      const RowRange old = rows.within(own.recalled);
      if (old.size() == 0) {
        own.pieces.push_back({rows, rows_among(b, computed, time.axis, rows)});
        continue;
      }
      Shape shape = value.shape();
      shape[time.axis] = old.size();
      const ops::RingRead read{ring, (old.first - own.recalled.first) * row_bytes, value.type().with_shape(shape)};
      Values parts;
      if (rows.first < old.first) parts.push_back(rows_among(b, computed, time.axis, {rows.first, old.first}));
      parts.push_back(b.add(read, {kept}));
      if (old.end < rows.end) parts.push_back(rows_among(b, computed, time.axis, {old.end, rows.end}));
      own.pieces.push_back({rows, ops::concat(b, parts, time.axis)});
    }
    if (own.needed == RowRanges{all_rows(value)}) rewriter.bind(value, own.pieces[0].value);
  }

  [[nodiscard]] std::optional<std::string> reason_to_be_whole(const Node& node) const {
    const Track& result = tracks_[node.output().id()];
    if (result.obstacle) return result.obstacle->reason;
    if (!result.course || result.course->rearranges || result.computed != RowRanges{all_rows(node.output())}) {
      return std::nullopt;
    }
    if (all_rows(node.output()).size() == 1) return "its filter spans the whole window";
    return result.course->timeline.steady == all_rows(node.output())
               ? "each step renews all its rows"
               : "padding at the window's edges reaches all its rows that are not new";
  }

  const Graph& graph_;
  Value input_;
  Timelines timelines_;
  std::vector<Track> tracks_;  // by value id
  const Node* misfit_ = nullptr;
};

Slide checked_slide(const Graph& graph, Slide slide) {
  if (graph.inputs().empty()) throw error("bad-option", "--stream needs a model with an input").help("drop the option");
  if (!graph.states().empty()) {
    throw error("bad-option", "--stream is for a model of a window, but this one keeps the state \"{}\" between calls",
                graph.states()[0].name)
        .help("it streams already: drop the option");
  }
  const Port& input = graph.inputs()[0];
  const Shape& shape = input.value.shape();
  const int64_t axis = slide.axis < 0 ? slide.axis + input.value.rank() : slide.axis;
  if (axis < 0 || axis >= input.value.rank() || shape[axis] < 2 || input.value.type().count() == 0) {
    std::vector<std::string> choices;
    for (size_t other = 0; other < shape.size(); ++other) {
      if (shape[other] > 1) choices.push_back(fmt::format("--stream {} for a window of {}", other, shape[other]));
    }
    throw error("bad-option", "the input \"{}\" is {}, and has no window along axis {}", input.name, to_string(shape),
                slide.axis)
        .help(choices.empty() ? "give the window's length with --shape" : "use " + join(choices, ", or "));
  }
  if (slide.step < 1 || slide.step > shape[axis]) {
    throw error("bad-option", "a step of {} does not fit the window of {} frames of \"{}\"", slide.step, shape[axis],
                input.name)
        .help(fmt::format("use a step from 1 to {}", shape[axis]));
  }
  return {axis, slide.step};
}

/// The least multiple of the step that fits every stride.
int64_t fitting_step(const Graph& graph, Slide slide) {
  for (;;) {
    const Streamer streamer(graph, slide);
    if (streamer.misfit() == nullptr) return slide.step;
    slide.step *= streamer.obstacle_of(*streamer.misfit()).step_factor;
  }
}

}  // namespace

Streamed stream(const Graph& graph, Slide slide, OldestRows oldest) {
  slide = checked_slide(graph, slide);
  Streamer streamer(graph, slide);
  if (const Node* node = streamer.misfit()) {
    const int64_t least = fitting_step(graph, {slide.axis, 1});
    throw error("bad-option", "the model's strides do not divide a step of {}", slide.step)
        .at(node->origin)
        .note(streamer.obstacle_of(*node).reason)
        .help(fmt::format("use --stream {}:{}, or another multiple of {}", slide.axis,
                          fitting_step(graph, {slide.axis, least * std::max<int64_t>(slide.step / least, 1)}), least));
  }
  Graph streamed = streamer.build(oldest);
  return {std::move(streamed),
          {slide, graph.inputs()[0].value.size(slide.axis), graph.macs(), streamer.whole_layers()}};
}

}  // namespace firn::passes
