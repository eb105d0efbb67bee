// A sequence exists at compile time only, as a list of tensors.
#include "import/onnx/table.h"

namespace firn::onnx_import {
namespace {

/// Input `index` as a position among `count`, the last by default.
int64_t sequence_position(const Site& n, size_t index, int64_t count) {
  const int64_t length = std::ssize(*n.items[0].sequence);
  const int64_t given = n.has(index) ? n.constant_int(index, "the position") : count - 1;
  const int64_t position = given < 0 ? given + length : given;
  if (position < 0 || position >= count)
    throw invalid("position {} is outside a sequence of {} tensors", given, length);
  return position;
}

void check_sequence_length(int64_t length) {
  // Every insertion copies the list.
  constexpr int64_t kLongest = 4096;
  if (length > kLongest)
    throw unsupported(fmt::format("sequences of over {} tensors", kLongest), "use one tensor instead");
}

Items import_sequence_at(Site& n) {
  const Values& tensors = *n.items[0].sequence;
  return {{tensors[sequence_position(n, 1, std::ssize(tensors))], n.items[0].data_type}};
}

Items import_sequence_insert(Site& n) {
  Values tensors = *n.items[0].sequence;
  check_sequence_length(std::ssize(tensors) + 1);
  tensors.insert(tensors.begin() + sequence_position(n, 2, std::ssize(tensors) + 1), n[1]);
  if (tensors.front().dtype() != tensors.back().dtype()) throw invalid("a sequence's tensors must have one type");
  return {sequence_item(std::move(tensors), n.items[1].data_type)};
}

Items import_sequence_erase(Site& n) {
  Values tensors = *n.items[0].sequence;
  tensors.erase(tensors.begin() + sequence_position(n, 1, std::ssize(tensors)));
  return {sequence_item(std::move(tensors), n.items[0].data_type)};
}

Items import_split_to_sequence(Site& n) {
  const int64_t axis = n.axis(0);
  const int64_t size = n[0].size(axis);
  Shape sizes = n.has(1) ? n.constant(1, "the split").to_ints() : Shape{1};
  if (!n.has(1) || n[1].rank() == 0) {
    const int64_t each = sizes.front();
    if (each < 1) throw invalid("the split is {}", each);
    check_sequence_length(size / each);
    sizes.assign(size / each, each);
    if (size % each != 0) sizes.push_back(size % each);
  }
  Values parts = ops::split(n.b, n[0], axis, sizes);
  if (!n.flag("keepdims", true) && !n.has(1)) {
    for (Value& part : parts) part = ops::squeeze(n.b, part, {axis});
  }
  return {sequence_item(std::move(parts), n.items[0].data_type)};
}

Items import_concat_from_sequence(Site& n) {
  const Values& tensors = *n.items[0].sequence;
  if (tensors.empty()) throw invalid("the sequence is empty");
  const int64_t axis = n.integer("axis");
  return {
      {n.flag("new_axis") ? ops::stack(n.b, tensors, axis) : ops::concat(n.b, tensors, axis), n.items[0].data_type}};
}

constexpr std::string_view kSequenceLimits = "constant positions; not as the model's inputs or outputs";

constexpr OperatorRow kSequenceRows[] = {
    {"ConcatFromSequence", 11, "input_sequence:S", "axis:int! new_axis:int", import_concat_from_sequence,
     kSequenceLimits},
    {"SequenceAt", 11, "input_sequence:S position:I", "", import_sequence_at, kSequenceLimits},
    {"SequenceConstruct", 11, "inputs:T*", "",
     [](Site& n) { return Items{sequence_item(n.inputs(), n.items[0].data_type)}; }, kSequenceLimits},
    {"SequenceEmpty", 11, "", "dtype:int",
     [](Site& n) { return Items{sequence_item({}, static_cast<int32_t>(n.integer("dtype", 1)))}; }, kSequenceLimits},
    {"SequenceErase", 11, "input_sequence:S position:I?", "", import_sequence_erase, kSequenceLimits},
    {"SequenceInsert", 11, "input_sequence:S tensor:T position:I?", "", import_sequence_insert, kSequenceLimits},
    {"SequenceLength", 11, "input_sequence:S", "",
     [](Site& n) { return ops::int_constant(n.b, {}, {std::ssize(*n.items[0].sequence)}); }, kSequenceLimits},
    {"SplitToSequence", 11, "input:T split:I?", "axis:int keepdims:int", import_split_to_sequence, kSequenceLimits},
};

}  // namespace

OperatorRows sequence_operators() { return kSequenceRows; }

}  // namespace firn::onnx_import
