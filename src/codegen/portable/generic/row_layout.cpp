#include "codegen/portable/generic/row_layout.h"

#include <algorithm>

#include "ir/builder.h"
#include "ops/movement.h"
#include "ops/reduce.h"
#include "ops/strides.h"
#include "ops/unary.h"

namespace firn::codegen {
namespace {

bool settle(int64_t& length, int64_t needed) {
  if (length == 0) length = needed;
  return length == needed;
}

/// If `operand` repeats only along the last axes of `result`, or only along the first: how it lies, and the number of
/// elements in those last axes.
std::optional<std::pair<Place::Kind, int64_t>> repetition(const Shape& operand, const Shape& result) {
  const ops::LoopNest nest = ops::merge_axes(result, {ops::broadcast_strides(operand, result)});
  if (nest.sizes.size() != 2) return std::nullopt;
  return std::pair(nest.strides[0][1] == 0 ? Place::Kind::row : Place::Kind::column, nest.sizes[1]);
}

bool cuts_last_axis_only(const ops::Slice& slice, const Shape& input) {
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (slice.steps[axis] != 1 || (axis + 1 < input.size() && slice.sizes[axis] != input[axis])) return false;
  }
  return !input.empty();
}

}  // namespace

RowLayout::RowLayout(const Node& last) {
  const bool reduces = last.op.as<ops::Reduce>() != nullptr;
  count_ = (reduces ? last.inputs[0] : last.output()).type().count();
  places_[last.output().id()] = {reduces ? Place::Kind::row : Place::Kind::full};
}

const Place* RowLayout::place(Value value) const {
  const auto found = places_.find(value.id());
  return found != places_.end() ? &found->second : nullptr;
}

bool RowLayout::add_result(Value value) {
  return value.type().count() == count_ && places_.try_emplace(value.id()).first->second == Place{};
}

std::optional<Place> RowLayout::operand_place(const Node& node, size_t index, Place result, int64_t& length) const {
  const Value operand = node.inputs[index];
  const Type& output = node.output().type();
  const int64_t count = operand.type().count();
  const auto has_width = [&](int64_t width) {
    return result.width != 0 ? result.width == width : settle(length, width);
  };
  if (node.op.as<ops::Reduce>() != nullptr) {
    const auto found = repetition(output.shape, operand.shape());
    const bool along_rows = output.count() == 1 || (found && found->first == Place::Kind::row);
    const bool fits = result.kind == Place::Kind::row && count == count_ && along_rows;
    return fits && settle(length, count / output.count()) ? std::optional(Place{}) : std::nullopt;
  }
  if (const auto* slice = node.op.as<ops::Slice>()) {
    const bool fits = result.kind == Place::Kind::full && cuts_last_axis_only(*slice, operand.shape());
    if (!fits || operand.size(-1) == output.shape.back() || !has_width(output.shape.back())) return std::nullopt;
    return Place{Place::Kind::full, operand.size(-1)};
  }
  if (index == 1 && node.op.as<ops::Lookup>() != nullptr) return Place{Place::Kind::scalar};
  if (count == 1 && operand.constant() != nullptr) return Place{Place::Kind::scalar};
  if (count == output.count()) return result;
  if (count == 1) {
    // It may be the mean of a single row.
    const bool of_row = result == Place{} && operand.producer() != nullptr && (length == 0 || length == count_);
    return of_row && settle(length, count_) ? Place{Place::Kind::row} : Place{Place::Kind::scalar};
  }
  const auto found = repetition(operand.shape(), output.shape);
  if (result.kind != Place::Kind::full || !found || !has_width(found->second)) return std::nullopt;
  return Place{found->first, found->first == Place::Kind::column ? result.width : 0};
}

bool RowLayout::add(const Node& node) {
  const Place* result = place(node.output());
  if (result == nullptr || !result->has_rows() || count_ == 0) return false;
  int64_t length = length_;
  std::map<size_t, Place> added;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::optional<Place> wanted = operand_place(node, i, *result, length);
    const Place* known = place(node.inputs[i]);
    if (!wanted || (known != nullptr && *known != *wanted)) return false;
    added[node.inputs[i].id()] = *wanted;
  }
  length_ = length;
  places_.merge(added);
  return true;
}

Excerpt Excerpt::of(std::span<const Node* const> nodes, const Values& results) {
  Builder b;
  Values inputs;
  std::map<size_t, Value> copies;
  for (const Node* node : nodes) {
    Values operands;
    for (const Value input : node->inputs) {
      Value& copy = copies[input.id()];
      if (!copy && input.constant() != nullptr && input.type().count() == 1) copy = b.constant(*input.constant());
      if (!copy) {
        copy = b.input("", input.type());
        inputs.push_back(input);
      }
      operands.push_back(copy);
    }
    copies[node->output().id()] = b.add_like(*node, operands).front();
  }
  for (const Value result : results) b.output("", copies.at(result.id()));
  return {b.finish(), std::move(inputs)};
}

}  // namespace firn::codegen
