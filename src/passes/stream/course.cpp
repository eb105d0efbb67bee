// Sorts operators by what they do along time, and gives the course of those that treat each row alone.
#include "passes/stream/course.h"

#include "ir/loop.h"
#include "ops/composite/spectrogram.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

using CourseOrObstacle = std::variant<Course, Obstacle>;

/// The operator for `count` of the result's rows along `axis`.
Op for_row_count(const Op& op, int64_t axis, int64_t count) {
  const auto* broadcast = op.as<ops::Broadcast>();
  if (broadcast == nullptr) return op;
  Shape shape = broadcast->shape;
  shape[axis] = count;
  return ops::Broadcast{shape};
}

/// Each row of the result, along `axis`, comes from that row of the inputs that slide.
CourseOrObstacle row_by_row(const Node& node, const Timelines& timelines, int64_t axis) {
  std::optional<Timeline> result;
  std::vector<RowsOf> sliding;
  for (const Value input : node.inputs) {
    const std::optional<Timeline>& time = timelines[input.id()];
    if (!time && input.constant() == nullptr) return Obstacle{"it also reads a value that changes with every window"};
    if (!time) continue;
    if (!result) result = Timeline{axis, time->shift, time->steady};
    if (time->shift != result->shift) return Obstacle{"its inputs slide at different speeds"};
    result->steady = result->steady.within(time->steady);
    sliding.push_back({input, time->axis});
  }
  const auto cut = [&node, &timelines, axis, sliding](RowRange rows) {
    std::vector<RowsOf> reads = sliding;
    for (RowsOf& read : reads) read.rows = rows;
    return Cut{rows, reads, [&node, &timelines, axis, rows](Rewriter& rewriter, const Values& parts) {
                 Values inputs;
                 auto part = parts.begin();
                 for (const Value input : node.inputs)
                   inputs.push_back(timelines[input.id()] ? *part++ : rewriter[input]);
                 return rewriter.builder().add_like(node, for_row_count(node.op, axis, rows.size()), inputs).front();
               }};
  };
  return Course{*result, cut, is_any<ops::Broadcast>(node.op)};
}

/// As above, for inputs whose last axes line up with the result's.
CourseOrObstacle lined_up(const Node& node, const Timelines& timelines, int64_t axis) {
  for (const Value input : node.inputs) {
    const int64_t own = axis - node.output().rank() + input.rank();
    const std::optional<Timeline>& time = timelines[input.id()];
    if (time && time->axis != own) return Obstacle{"it pairs each frame with every other"};
    if (input.constant() != nullptr && own >= 0 && input.size(own) > 1) {
      return Obstacle{"it has a constant for each position in the window"};
    }
  }
  return row_by_row(node, timelines, axis);
}

CourseOrObstacle course_of_gather(const Node& node, const Timelines& timelines, int64_t picked) {
  const std::optional<Timeline>& data = timelines[node.inputs[0].id()];
  const std::optional<Timeline>& indices = timelines[node.inputs[1].id()];
  if (!data) return row_by_row(node, timelines, picked + indices->axis);
  if (indices || data->axis == picked) return Obstacle{"it picks frames by their position in the window"};
  return row_by_row(node, timelines, data->axis < picked ? data->axis : data->axis + node.inputs[1].rank() - 1);
}

/// The input with the most steady rows stays steady.
CourseOrObstacle joined_in_time(const Node& node, const Timelines& timelines, int64_t axis) {
  std::optional<size_t> longest;
  const auto time_of = [&](size_t part) -> const auto& { return timelines[node.inputs[part].id()]; };
  for (size_t part = 0; part < node.inputs.size(); ++part) {
    if (!time_of(part)) continue;
    if (time_of(part)->axis != axis) return Obstacle{"its inputs slide along different axes"};
    if (!longest || time_of(part)->steady.size() > time_of(*longest)->steady.size()) longest = part;
  }
  return course_of_concat(node, *time_of(*longest), *longest);
}

}  // namespace

Value rows_of(Builder& b, Value x, int64_t axis, RowRange rows) { return ops::slice(b, x, axis, rows.first, rows.end); }

CourseOrObstacle course_of(const Node& node, const Timelines& timelines) {
  Obstacle spans{"each of its results depends on the whole window"};
  if (is_any<Loop>(node.op)) return Obstacle{"a recurrent layer or loop starts anew in each window"};
  if (node.outputs.size() != 1 || node.output().type().count() == 0) return spans;
  const Value input =
      *std::ranges::find_if(node.inputs, [&](Value value) { return timelines[value.id()].has_value(); });
  const Timeline& time = *timelines[input.id()];
  const int64_t rank = node.output().rank();
  const int64_t lined_axis = time.axis + rank - input.rank();

  if (is_any<ops::Reshape>(node.op)) return course_of_reshape(node, time);
  if (is_any<ops::Slice>(node.op)) return course_of_slice(node, time);
  if (is_any<ops::Spectrogram>(node.op)) {
    return time.axis == 0 ? row_by_row(node, timelines, 0) : course_of_frames(node, time);
  }
  if (const auto* transpose = node.op.as<ops::Transpose>()) {
    return row_by_row(node, timelines, inverse_order(transpose->permutation)[time.axis]);
  }
  if (const auto* gather = node.op.as<ops::Gather>()) return course_of_gather(node, timelines, gather->axis);
  if (is_any<ops::MatMul>(node.op)) {
    const bool by_constant = node.inputs[1].constant() != nullptr && node.inputs[1].rank() == 2;
    if (by_constant && lined_axis == rank - 2) return row_by_row(node, timelines, lined_axis);
    return lined_axis < rank - 2 ? lined_up(node, timelines, lined_axis) : spans;
  }

  const Traits traits = node.op.traits();
  switch (traits.reach) {
    case Reach::element:
      return row_by_row(node, timelines, time.axis);
    case Reach::broadcast:
      return lined_up(node, timelines, lined_axis);
    case Reach::last_axis:
      return time.axis < input.rank() - 1 ? row_by_row(node, timelines, time.axis) : spans;
    case Reach::axes:
      if ((traits.axes & axis_bit(lined_axis)) == 0) return lined_up(node, timelines, lined_axis);
      if (is_any<ops::Pad>(node.op)) return course_of_pad(node, time);
      return is_any<ops::Concat>(node.op) ? joined_in_time(node, timelines, time.axis) : spans;
    case Reach::image:
      if (time.axis == 0) return row_by_row(node, timelines, 0);
      if (is_any<ops::TransposeConv, ops::Resize>(node.op)) return Obstacle{"firn does not stream upsampling"};
      return time.axis < 3 ? course_of_window(node, time) : spans;
    case Reach::whole:
      break;
  }
  return Obstacle{"any of its results may depend on the whole window"};
}

}  // namespace firn::passes
