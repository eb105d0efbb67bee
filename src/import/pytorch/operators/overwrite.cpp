#include "import/pytorch/operators/overwrite.h"

#include <algorithm>
#include <numeric>

#include "ops/compose.h"

namespace firn::pytorch {
namespace {

struct Box {
  Shape starts;
  Shape sizes;
};

/// The box whose elements, in row-major order, are `places`.
std::optional<Box> box_of(const std::vector<int64_t>& places, const Shape& shape) {
  if (std::ranges::adjacent_find(places, std::greater_equal()) != places.end()) return std::nullopt;
  const Shape strides = strides_of(shape);
  Box box;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto index = [&](int64_t place) { return place / strides[axis] % shape[axis]; };
    const auto [least, most] = std::ranges::minmax(places, {}, index);
    box.starts.push_back(index(least));
    box.sizes.push_back(index(most) - index(least) + 1);
  }
  return element_count(box.sizes) == std::ssize(places) ? std::optional(box) : std::nullopt;
}

Value with_box(Builder& b, Value whole, const Box& box, Value part, int64_t axis = 0) {
  if (axis == whole.rank()) return part;
  const int64_t start = box.starts[axis];
  const Values pieces =
      ops::split(b, whole, axis, {start, box.sizes[axis], whole.size(axis) - start - box.sizes[axis]});
  return ops::concat(b, {pieces[0], with_box(b, pieces[1], box, part, axis + 1), pieces[2]}, axis);
}

}  // namespace

Value element_numbers(Builder& b, const Shape& shape) {
  return ops::reshape(b, ops::positions_along(b, {element_count(shape)}, 0, DType::i32), shape);
}

Value overwrite(Builder& b, Value whole, Value places, Value part) {
  const std::vector<int64_t> targets = ops::require_constant(places, "the place that is assigned to").to_ints();
  if (targets.empty()) return whole;
  part = ops::broadcast_to(b, ops::cast(b, part, whole.dtype()), places.shape());
  if (const std::optional<Box> box = box_of(targets, whole.shape())) {
    return with_box(b, whole, *box, ops::reshape(b, part, box->sizes));
  }
  std::vector<int64_t> sources(whole.type().count());
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t i = 0; i < std::ssize(targets); ++i) sources.at(targets[i]) = std::ssize(sources) + i;
  const Value both = ops::concat(b, {ops::reshape(b, whole, {-1}), ops::reshape(b, part, {-1})}, 0);
  return ops::gather(b, both, ops::int_constant(b, whole.shape(), sources, DType::i32), 0);
}

Value add_at(Builder& b, Value whole, Value places, Value part) {
  const std::vector<int64_t> targets = ops::require_constant(places, "the place that is added to").to_ints();
  const Value terms = ops::reshape(b, ops::broadcast_to(b, part, places.shape()), {std::ssize(targets)});
  const Value with_zero = ops::concat(b, {terms, ops::filled(b, {1}, 0, terms.dtype())}, 0);
  // Each round adds one term to each place: the next that is meant for it, or else the zero.
  std::vector<int64_t> counts(whole.type().count());
  std::vector<std::vector<int64_t>> rounds;
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    const int64_t round = counts.at(targets[i])++;
    if (round == std::ssize(rounds)) rounds.emplace_back(counts.size(), std::ssize(targets));
    rounds[round][targets[i]] = i;
  }
  for (const std::vector<int64_t>& sources : rounds) {
    whole = ops::add(b, whole, ops::gather(b, with_zero, ops::int_constant(b, whole.shape(), sources, DType::i32), 0));
  }
  return whole;
}

}  // namespace firn::pytorch
