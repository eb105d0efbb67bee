#include "import/tensorflow/operators/lists.h"

#include <algorithm>
#include <numeric>

#include "import/tensorflow/operators/rules.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

void check_list_index(int64_t index, int64_t size) {
  if (index < 0 || index >= size) throw invalid_node(fmt::format("a list of {} has no element {}", size, index));
}

List blank_list(int64_t size, DType dtype, const std::optional<Shape>& element) {
  if (size < 0 || size > limits::kLoopSteps) throw unsupported_use(fmt::format("a list of {} elements", size));
  List list{size};
  if (element && std::ranges::all_of(*element, [](int64_t axis) { return axis >= 0; })) list.blank = {dtype, *element};
  return list;
}

List blank_tensor_list(const Call& c, int64_t size, size_t shape_input) {
  const Tensor* shape = c.in(shape_input).constant();
  return blank_list(size, c.dtype("element_dtype", DataType::f32),
                    shape != nullptr ? std::optional(shape->to_ints()) : std::nullopt);
}

Results new_array(const Call& c) {
  List list = blank_list(c.integer(0, "the array's size"), c.dtype("dtype", DataType::f32),
                         c.attributes().shape("element_shape"));
  list.grows = c.attributes().flag("dynamic_size");
  return Items{Item::of(List()), Item::of(std::move(list))};
}

Results reserve_list(const Call& c) { return blank_tensor_list(c, c.integer(1, "the list's size"), 0); }
Results empty_list(const Call& c) { return blank_tensor_list(c, 0, 0); }
Results list_from_tensor(const Call& c) { return List{c.in(0).size(0), c.in(0)}; }
Results stack_list(const Call& c) { return c.list(0).all(c.b); }

template <size_t list_input>
Results list_length(const Call& c) {
  return ops::int_constant(c.b, {}, {c.list(list_input).size}, DType::i32);
}

Results read_element(const Call& c) {
  const List& list = c.list(list_access(c.node)->list);
  const Value index = c.in(ListAccess::kIndex);
  if (index.constant() == nullptr) return ops::gather(c.b, list.all(c.b), index, 0);
  return list.element(c.b, c.integer(ListAccess::kIndex, "the index"));
}

Results write_element(const Call& c) {
  List list = c.list(list_access(c.node)->list);
  list.grows |= c.attributes().flag("resize_if_index_out_of_bounds");
  list.write(c.integer(ListAccess::kIndex, "the index to write to"), c.in(ListAccess::kValue));
  return list;
}

Results push_back(const Call& c) {
  List list = c.list(0);
  list.write(list.size++, c.in(1));
  return list;
}

Results resize_list(const Call& c) {
  const List& old = c.list(0);
  List list = blank_list(c.integer(1, "the list's size"), DType::f32, std::nullopt);
  list.blank = old.blank;
  for (int64_t index = 0; index < std::min(list.size, old.size); ++index) {
    if (old.stacked || old.written.contains(index)) list.write(index, old.element(c.b, index));
  }
  return list;
}

template <size_t list_input>
Results gather_elements(const Call& c) {
  return ops::gather(c.b, c.list(list_input).all(c.b), c.in(1), 0);
}

Results scatter_into_array(const Call& c) {
  List list = c.list(3);
  list.scatter(c.b, c.ints(1, "the indices"), c.in(2));
  return list;
}

Results scatter_into_list(const Call& c) {
  List list = c.list(0);
  list.scatter(c.b, c.ints(2, "the indices"), c.in(1));
  return list;
}

}  // namespace

Value List::element(Builder& b, int64_t index) const {
  check_list_index(index, size);
  if (const auto found = written.find(index); found != written.end()) return found->second;
  if (stacked && index < stacked.size(0)) return ops::take(b, stacked, 0, index);
  if (!blank && written.empty()) throw unsupported_use("a read from an empty list whose elements have no fixed shape");
  const Type& type = blank ? *blank : written.begin()->second.type();
  return ops::filled(b, type.shape, 0, type.dtype);
}

Value List::all(Builder& b) const {
  if (stacked && stacked.size(0) == size && written.empty()) return stacked;
  if (size == 0 || size > limits::kLoopSteps) throw unsupported_use(fmt::format("a list of {} elements", size));
  Values elements;
  for (int64_t index = 0; index < size; ++index) elements.push_back(element(b, index));
  return ops::stack(b, elements, 0);
}

void List::write(int64_t index, Value value) {
  if (grows && index < limits::kLoopSteps) size = std::max(size, index + 1);
  check_list_index(index, size);
  written[index] = value;
}

void List::scatter(Builder& b, const std::vector<int64_t>& indices, Value rows) {
  const auto count = std::ssize(indices);
  if (rows.size(0) != count) throw invalid_node("each row needs one index");
  std::vector<int64_t> every(count);
  std::iota(every.begin(), every.end(), 0);
  std::vector<int64_t> row_of = every;
  std::ranges::sort(row_of, {}, [&](int64_t row) { return indices[row]; });
  const bool fills_list = (count == size || (grows && count > size)) &&
                          std::ranges::equal(row_of, every, {}, [&](int64_t row) { return indices[row]; });
  if (fills_list) {
    size = count;
    stacked = ops::gather(b, rows, ops::int_constant(b, {count}, row_of), 0);
    written.clear();
    return;
  }
  for (int64_t row = 0; row < count; ++row) write(indices[row], ops::take(b, rows, 0, row));
}

std::optional<ListAccess> list_access(const Operation& node) {
  if (node.op == "TensorListGetItem") return ListAccess{0, false};
  if (node.op == "TensorListSetItem") return ListAccess{0, true};
  if (node.op == "TensorArrayReadV3") return ListAccess{2, false};
  if (node.op == "TensorArrayWriteV3") return ListAccess{3, true};
  return std::nullopt;
}

RuleTable list_rules() {
  return {
      {"EmptyTensorList", empty_list},
      {"TensorArrayGatherV3", gather_elements<2>},
      {"TensorArrayReadV3", read_element},
      {"TensorArrayScatterV3", scatter_into_array},
      {"TensorArraySizeV3", list_length<1>},
      {"TensorArrayV3", new_array},
      {"TensorArrayWriteV3", write_element},
      {"TensorListFromTensor", list_from_tensor},
      {"TensorListGather", gather_elements<0>},
      {"TensorListGetItem", read_element},
      {"TensorListLength", list_length<0>},
      {"TensorListPushBack", push_back},
      {"TensorListReserve", reserve_list},
      {"TensorListResize", resize_list},
      {"TensorListScatterIntoExistingList", scatter_into_list},
      {"TensorListSetItem", write_element},
      {"TensorListStack", stack_list},
  };
}

}  // namespace firn::tensorflow
