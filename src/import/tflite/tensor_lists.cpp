#include "import/tflite/tensor_lists.h"

#include <algorithm>

#include "import/tflite/subgraph.h"
#include "support/limits.h"

namespace firn::tflite {
namespace {

/// source[..., index, ...], in any shape.
struct TakenRow {
  Value source;
  int64_t axis = 0;
  int64_t index = 0;
};

std::optional<TakenRow> as_taken_row(Value row) {
  if (row.made_by<ops::Reshape>() != nullptr) row = row.producer()->inputs[0];
  const auto* slice = row.made_by<ops::Slice>();
  if (slice == nullptr) return std::nullopt;
  const Value source = row.producer()->inputs[0];
  const int64_t axis = std::ranges::mismatch(slice->sizes, source.shape()).in1 - slice->sizes.begin();
  if (axis == source.rank() || slice->sizes[axis] != 1 ||
      row.type().count() * source.size(axis) != source.type().count() ||
      std::ranges::count(slice->steps, 1) != source.rank()) {
    return std::nullopt;
  }
  return TakenRow{source, axis, slice->starts[axis]};
}

size_t checked_length(int64_t length) {
  if (length < 0 || length > limits::kLoopSteps) throw unsupported_form(fmt::format("a list of {} tensors", length));
  return length;
}

size_t item_index(const Call& call, const Values& list) {
  const int64_t index = call.integer(1, "index in the list");
  if (index < 0 || index >= std::ssize(list)) throw malformed("a list of {} has no item {}", list.size(), index);
  return index;
}

/// Unwritten items are zeros, like the others or else of the shape in input `shape_input`.
Values filled_in(const Call& call, Values list, size_t shape_input) {
  const auto written = std::ranges::find_if(list, [](Value item) { return static_cast<bool>(item); });
  const Type type =
      written != list.end() ? written->type() : call.declared().with_shape(call.ints(shape_input, "shape of an item"));
  std::ranges::replace(list, Value(), call.b.constant(cleared_variable(type)));
  return list;
}

}  // namespace

std::string_view list_operator_name(const Operator& op) {
  const std::string_view name = std::string_view(op.custom_name).substr(op.custom_name.starts_with("Flex") ? 4 : 0);
  for (const std::string_view known :
       {"EmptyTensorList", "TensorListFromTensor", "TensorListGetItem", "TensorListLength", "TensorListPushBack",
        "TensorListReserve", "TensorListSetItem", "TensorListStack"}) {
    if (name == known && op.code == Builtin::CUSTOM) return known;
  }
  return {};
}

Value stack_rows(Builder& b, const Values& rows) {
  const std::optional<TakenRow> first = rows.empty() ? std::nullopt : as_taken_row(rows[0]);
  if (!first) return ops::stack(b, rows, 0);
  std::vector<int64_t> indices;
  for (const Value row : rows) {
    const std::optional<TakenRow> taken = as_taken_row(row);
    if (!taken || taken->source != first->source || taken->axis != first->axis || row.shape() != rows[0].shape()) {
      return ops::stack(b, rows, 0);
    }
    indices.push_back(taken->index);
  }
  Shape shape = rows[0].shape();
  shape.insert(shape.begin(), std::ssize(rows));
  const Value picked =
      ops::gather(b, first->source, ops::int_constant(b, {shape[0]}, indices, DType::i32), first->axis);
  return ops::reshape(b, ops::move_axis(b, picked, first->axis, 0), shape);
}

bool SubgraphImporter::import_list_operator(const Operator& op) {
  const std::string_view name = list_operator_name(op);
  if (name.empty()) return false;
  if (!op.has_input(0) || op.outputs.size() != 1) throw malformed("it needs an input and one result");
  const bool makes_list = name == "EmptyTensorList" || name == "TensorListReserve" || name == "TensorListFromTensor";
  if (!makes_list && !slots_[op.inputs[0]].list) throw unsupported_form("a list that no supported operator has made");
  Values list = makes_list ? Values{} : *slots_[op.inputs[0]].list;
  context_.operators_visited += std::ssize(list) / 256;
  const Call call = call_for(op);
  Value result;
  if (name == "TensorListReserve") {
    list.resize(checked_length(call.integer(1, "length of the list")));
  } else if (name == "TensorListFromTensor") {
    list.resize(checked_length(call.raw(0).size(0)));
    for (int64_t i = 0; i < std::ssize(list); ++i) list[i] = ops::take(b_, call.raw(0), 0, i);
  } else if (name == "TensorListPushBack") {
    list.push_back(call.raw(1));
  } else if (name == "TensorListSetItem") {
    list.resize(std::max(list.size(),
                         checked_length(call.integer(1, "index in the list") + 1)));  // a list of dynamic size grows
    list[item_index(call, list)] = call.raw(2);
  } else if (name == "TensorListLength") {
    result = ops::int_constant(b_, {}, {std::ssize(list)}, DType::i32);
  } else if (name == "TensorListStack") {
    result = stack_rows(b_, filled_in(call, list, 1));
  } else if (name == "TensorListGetItem") {
    list = filled_in(call, list, 2);
    result = call.raw(1).constant() != nullptr ? list[item_index(call, list)]
                                               : ops::gather(b_, stack_rows(b_, list), call.raw(1), 0);
  }
  bind_slot(op.outputs[0], result ? Slot{result} : Slot{.list = std::make_shared<const Values>(std::move(list))});
  return true;
}

}  // namespace firn::tflite
