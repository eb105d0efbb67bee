// The courses of the operators that combine, drop, add or regroup rows along time.
#include <numeric>

#include "ops/composite/spectrogram.h"
#include "ops/strides.h"
#include "passes/match.h"
#include "passes/stream/course.h"

namespace firn::passes {
namespace {

/// These round toward minus and plus infinity; the divisor is positive.
int64_t divided_down(int64_t a, int64_t b) { return (a - (a % b + b) % b) / b; }
int64_t divided_up(int64_t a, int64_t b) { return -divided_down(-a, b); }

/// The input rows, also those in the padding, that `rows` of a window's results read.
RowRange read_by(const ops::WindowAxis& window, RowRange rows) {
  return {window.input_index(rows.first), window.input_index(rows.end - 1) + window.extent()};
}

/// Gives `course` the timeline of `rows` results of `window` over an input with `time`, if its stride allows.
std::variant<Course, Obstacle> through_window(const Timeline& time, const ops::WindowAxis& window, int64_t rows,
                                              Course course) {
  const int64_t factor = window.stride / std::gcd(window.stride, time.shift);
  const RowRange steady{divided_up(time.steady.first + window.pad_before, window.stride),
                        divided_down(time.steady.end + window.pad_before - window.extent(), window.stride) + 1};
  course.timeline.shift = time.shift * factor / window.stride;
  course.timeline.steady = steady.within({0, rows});
  if (factor == 1 || rows == 1) return course;
  // If no step would let it keep a row, it is simply a layer of the whole window.
  if (course.timeline.seen().size() == 0) return Obstacle{"its stride spans most of the window"};
  return Obstacle{
      fmt::format("it takes its input {} rows at a time, and each step brings {}", window.stride, time.shift), factor};
}

Cut cut_of_window(const Node& node, int64_t axis, RowRange rows) {
  const Value input = node.inputs[0];
  ops::Window window = *node.op.part<ops::Window>();
  ops::WindowAxis& along = axis == 1 ? window.y : window.x;
  const RowRange padded = read_by(along, rows);
  const RowRange real = padded.within({0, input.size(axis)});
  std::vector<RowsOf> reads;
  if (real == padded && along.stride == 1 && rows.size() < along.dilation) {
    // The rows between the taps stay in their ring.
    for (int64_t tap = 0; tap < along.size; ++tap)
      reads.push_back({input, axis, rows.moved(along.input_index(0, tap))});
    along.dilation = rows.size();
  } else {
    reads.push_back({input, axis, real});
  }
  along.pad_before = real.first - padded.first;
  along.pad_after = padded.end - real.end;
  return {rows, reads, [&node, axis, window](Rewriter& rewriter, const Values& parts) {
            Values inputs = {ops::concat(rewriter.builder(), parts, axis)};
            for (size_t i = 1; i < node.inputs.size(); ++i) inputs.push_back(rewriter[node.inputs[i]]);
            return rewriter.builder().add_like(node, node.op.with(window), inputs).front();
          }};
}

}  // namespace

std::variant<Course, Obstacle> course_of_window(const Node& node, const Timeline& time) {
  const auto* window = node.op.part<ops::Window>();
  if (window == nullptr) return Obstacle{"any of its results may depend on the whole window"};
  const ops::WindowAxis& along = time.axis == 1 ? window->y : window->x;
  if (std::max(along.pad_before, along.pad_after) >= along.extent()) {
    return Obstacle{"its padding is wider than its filter"};
  }
  const auto cut = [&node, axis = time.axis](RowRange rows) { return cut_of_window(node, axis, rows); };
  return through_window(time, along, node.output().size(time.axis), {time, cut});
}

std::variant<Course, Obstacle> course_of_frames(const Node& node, const Timeline& time) {
  const ops::WindowAxis frames = node.op.as<ops::Spectrogram>()->frames(node.inputs[1].type());
  const auto cut = [&node, frames](RowRange rows) {
    return Cut{rows, {{node.inputs[0], 1, read_by(frames, rows)}}, [&node](Rewriter& rewriter, Values inputs) {
                 for (size_t i = 1; i < node.inputs.size(); ++i) inputs.push_back(rewriter[node.inputs[i]]);
                 return rewriter.builder().add(node.op, inputs);
               }};
  };
  return through_window(time, frames, node.output().size(1), {time, cut});
}

std::variant<Course, Obstacle> course_of_slice(const Node& node, const Timeline& time) {
  const ops::Slice& slice = *node.op.as<ops::Slice>();
  const int64_t axis = time.axis;
  if (slice.steps[axis] < 0) return Obstacle{"it reverses time"};
  const ops::WindowAxis window{.stride = slice.steps[axis], .pad_before = -slice.starts[axis]};
  const auto cut = [&node, &slice, axis, window](RowRange rows) {
    ops::Slice part = slice;
    part.starts[axis] = 0;
    part.sizes[axis] = rows.size();
    return Cut{rows, {{node.inputs[0], axis, read_by(window, rows)}}, [part](Rewriter& rewriter, const Values& reads) {
                 return part.sizes == reads[0].shape() && std::ranges::min(part.steps) > 0
                            ? reads[0]
                            : rewriter.builder().add(part, reads);
               }};
  };
  return through_window(time, window, slice.sizes[axis], {time, cut, true});
}

std::variant<Course, Obstacle> course_of_reshape(const Node& node, const Timeline& time) {
  const Value input = node.inputs[0];
  const Shape& shape = node.output().shape();
  const ops::AroundAxis from = ops::around_axis(input.shape(), time.axis);
  int64_t axis = 0;
  while (axis < std::ssize(shape) && (shape[axis] == 1 || ops::around_axis(shape, axis).outer != from.outer)) ++axis;
  if (axis == std::ssize(shape)) return Obstacle{"it mixes time with an earlier axis"};
  // Each row of the result is a window over the elements that follow each other in time.
  const int64_t width = ops::around_axis(shape, axis).inner;
  const Timeline elements{
      axis, time.shift * from.inner, {time.steady.first * from.inner, time.steady.end * from.inner}};
  const auto cut = [=, input_axis = time.axis](RowRange rows) {
    const RowRange wanted{rows.first * width, rows.end * width};
    const RowRange read{divided_down(wanted.first, from.inner), divided_up(wanted.end, from.inner)};
    return Cut{rows, {{input, input_axis, read}}, [=](Rewriter& rewriter, const Values& reads) {
                 Builder& b = rewriter.builder();
                 Shape part = shape;
                 part[axis] = rows.size();
                 const Value flat = ops::reshape(b, reads[0], {from.outer, -1});
                 return ops::reshape(b, rows_of(b, flat, 1, wanted.moved(-read.first * from.inner)), part);
               }};
  };
  return through_window(elements, {width, width}, shape[axis], {elements, cut, true});
}

Course course_of_pad(const Node& node, const Timeline& time) {
  const ops::Pad& pad = *node.op.as<ops::Pad>();
  const int64_t axis = time.axis;
  const auto cut = [&node, &pad, axis](RowRange rows) {
    const int64_t size = node.inputs[0].size(axis);
    const RowRange padded = rows.moved(-pad.before[axis]);
    ops::Pad part = pad;
    part.before[axis] = std::max<int64_t>(-padded.first, 0);
    part.after[axis] = std::max<int64_t>(padded.end - size, 0);
    // A mirror needs the rows that it shows, and any padding a row to stand beside.
    const int64_t shown = pad.mode == ops::Pad::Mode::constant ? 0 : 1;
    RowRange read = padded;
    if (part.before[axis] > 0) read.end = std::max(read.end, 1 + shown * part.before[axis]);
    if (part.after[axis] > 0) read.first = std::min(read.first, size - 1 - shown * part.after[axis]);
    read = read.within({0, size});
    return Cut{
        RowRange{read.first - part.before[axis], read.end + part.after[axis]}.moved(pad.before[axis]),
        {{node.inputs[0], axis, read}},
        [part](Rewriter& rewriter, const Values& reads) { return ops::pad(rewriter.builder(), reads[0], part); }};
  };
  return {{axis, time.shift, time.steady.moved(pad.before[axis])}, cut, true};
}

Course course_of_concat(const Node& node, const Timeline& time, size_t part) {
  const int64_t axis = time.axis;
  Shape starts = {0};
  for (const Value input : node.inputs) starts.push_back(starts.back() + input.size(axis));
  const auto cut = [&node, axis, starts](RowRange rows) {
    std::vector<RowsOf> reads;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const RowRange share = rows.within({starts[i], starts[i + 1]});
      if (share.size() > 0) reads.push_back({node.inputs[i], axis, share.moved(-starts[i])});
    }
    return Cut{rows, reads, [axis](Rewriter& rewriter, const Values& parts) {
                 return ops::concat(rewriter.builder(), parts, axis);
               }};
  };
  return {{axis, time.shift, time.steady.moved(starts[part])}, cut, true};
}

}  // namespace firn::passes
