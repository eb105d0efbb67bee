// Elementwise nodes, slices and reductions along the last axes, seen as work on rows of one length.
#pragma once

#include <map>

#include "ir/graph.h"

namespace firn::codegen {

/// How a value lies against the rows.
struct Place {
  enum class Kind : uint8_t { full, row, column, scalar };  // it varies with both, the row, the column, or neither

  Kind kind = Kind::full;
  int64_t width = 0;  // of its rows, if they are longer than the others because slices read them

  [[nodiscard]] bool has_rows() const { return kind == Kind::full || kind == Kind::row; }
  [[nodiscard]] bool has_columns() const { return kind == Kind::full || kind == Kind::column; }
  bool operator==(const Place&) const = default;
};

/// Takes the nodes from the last to the first, and finds the length of a row on the way.
class RowLayout {
 public:
  /// For the result of `last`.
  explicit RowLayout(const Node& last);

  /// Places the node's inputs, unless they do not fit; nothing changes then. Its result must vary with the row.
  bool add(const Node& node);
  /// Makes `value` a further result, if it has an element for each row and column.
  bool add_result(Value value);

  /// Null if no node that was added reads it. A Lookup's table counts as a scalar.
  [[nodiscard]] const Place* place(Value value) const;
  [[nodiscard]] int64_t count() const { return count_; }
  /// 0 as long as any would do.
  [[nodiscard]] int64_t length() const { return length_; }

 private:
  /// `length` is that of the rows, which these may settle.
  [[nodiscard]] std::optional<Place> operand_place(const Node& node, size_t index, Place result, int64_t& length) const;

  int64_t count_ = 0;
  int64_t length_ = 0;
  std::map<size_t, Place> places_;  // by value id
};

/// Some nodes of a graph, in order, as a graph of their own.
struct Excerpt {
  Graph body;
  Values inputs;  // what the body's inputs stand for; only constants of one element are not among them

  static Excerpt of(std::span<const Node* const> nodes, const Values& results);
};

}  // namespace firn::codegen
