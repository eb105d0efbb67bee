// What is known of a TensorFlow tensor while a graph is being evaluated.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "ir/builder.h"

namespace firn::tensorflow {

/// A TensorList or TensorArray. Writing to one makes a new one.
struct List {
  int64_t size = 0;
  Value stacked;                     // [size, ...], if all elements were given at once
  std::map<int64_t, Value> written;  // these replace those of `stacked`
  std::optional<Type> blank;         // the type of an element that was never written, which is zero
  bool grows = false;                // when written beyond its end
  bool sealed = false;               // it is being filled by a Loop, and cannot be read from inside

  [[nodiscard]] Value element(Builder& b, int64_t index) const;
  /// All elements along a new first axis.
  [[nodiscard]] Value all(Builder& b) const;
  void write(int64_t index, Value value);
  /// Writes rows[i] to indices[i].
  void scatter(Builder& b, const std::vector<int64_t>& indices, Value rows);
};

/// One branch of a conditional on a value that is not constant.
struct Guard {
  std::shared_ptr<const Guard> outer;
  Value condition;  // may be unknown
  bool branch = false;
  int depth = 1;
};

struct Item {
  enum class State : uint8_t {
    unknown,  // it, or something before it, could not be evaluated
    dead,     // in a branch that is not taken
    known,
  };

  State state = State::unknown;
  Value value;  // a known item has a value or a list
  std::shared_ptr<const List> list;
  std::shared_ptr<const Guard> guard;

  static Item of(Value value) { return {State::known, value}; }
  static Item of(List list) { return {State::known, {}, std::make_shared<const List>(std::move(list))}; }

  [[nodiscard]] bool is_known() const { return state == State::known; }
  [[nodiscard]] bool is_dead() const { return state == State::dead; }
  [[nodiscard]] const Tensor* constant() const { return value ? value.constant() : nullptr; }
};

using Items = std::vector<Item>;

}  // namespace firn::tensorflow
