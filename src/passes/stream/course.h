// How time runs through one node: which rows of its result only slide, and what any of its rows are computed from.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/rewrite.h"

namespace firn::passes {

/// Indices along the axis of time.
struct RowRange {
  int64_t first = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const { return std::max<int64_t>(end - first, 0); }
  [[nodiscard]] RowRange within(RowRange other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  [[nodiscard]] RowRange moved(int64_t by) const { return {first + by, end + by}; }
  bool operator==(const RowRange&) const = default;
};

/// From one invocation to the next, the `steady` rows of a value only move `shift` rows toward the start. The rows
/// outside them are the edges, which padding reaches.
struct Timeline {
  int64_t axis = 0;
  int64_t shift = 1;
  RowRange steady;

  /// The steady rows that earlier invocations have seen, and the others.
  [[nodiscard]] RowRange seen() const { return {steady.first, steady.end - shift}; }
  [[nodiscard]] RowRange newest() const { return {steady.end - shift, steady.end}; }
};

/// By value id; nothing for a value that changes throughout.
using Timelines = std::vector<std::optional<Timeline>>;

struct RowsOf {
  Value value;
  int64_t axis = 0;
  RowRange rows;
};

/// How to compute some rows of a node's result.
struct Cut {
  RowRange made;  // at least those that were asked for
  std::vector<RowsOf> reads;
  std::function<Value(Rewriter& rewriter, const Values& reads)> build;
};

struct Course {
  Timeline timeline;
  std::function<Cut(RowRange)> cut;
  /// It only rearranges rows, so its input is kept instead of its result.
  bool rearranges = false;
};

/// Why a node runs on the whole window.
struct Obstacle {
  std::string reason;
  int64_t step_factor = 1;  // if above 1, it would stream with a step so many times as long
};

/// For a node of which some input has a timeline.
std::variant<Course, Obstacle> course_of(const Node& node, const Timelines& timelines);

/// `rows` of `x` along `axis`.
Value rows_of(Builder& b, Value x, int64_t axis, RowRange rows);

// The courses of the operators that act along time. `time` is that of the first input.

std::variant<Course, Obstacle> course_of_window(const Node& node, const Timeline& time);
std::variant<Course, Obstacle> course_of_frames(const Node& node, const Timeline& time);
std::variant<Course, Obstacle> course_of_slice(const Node& node, const Timeline& time);
std::variant<Course, Obstacle> course_of_reshape(const Node& node, const Timeline& time);
Course course_of_pad(const Node& node, const Timeline& time);
/// `time` is that of the input `part`.
Course course_of_concat(const Node& node, const Timeline& time, size_t part);

}  // namespace firn::passes
