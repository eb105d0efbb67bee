#include "passes/match.h"

#include <algorithm>
#include <numeric>

namespace firn::passes {

std::optional<double> uniform_value(Value value) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || tensor->count() == 0) return std::nullopt;
  return with_storage_type(tensor->dtype(), [&]<typename T>(T) -> std::optional<double> {
    const std::span<const T> data = tensor->data<T>();
    for (const T element : data) {
      if (element != data.front()) return std::nullopt;
    }
    return static_cast<double>(data.front());
  });
}

std::optional<double> scalar_value(Value value) {
  return value.type().is_float() && value.type().count() == 1 ? uniform_value(value) : std::nullopt;
}

const Node* binary_producer(Value value, BinaryKind kind) {
  const auto* binary = value.made_by<ops::Binary>();
  const bool matches = binary != nullptr && binary->kind == kind && binary->activation == ops::Activation::none;
  return matches ? value.producer() : nullptr;
}

Value unary_operand(Value value, UnaryKind kind) {
  const auto* unary = value.made_by<ops::Unary>();
  return unary != nullptr && unary->kind == kind ? value.producer()->inputs[0] : Value();
}

void set_fused_origin(Builder& b, const Node& main, const Node& fused) {
  Origin origin = main.origin;
  origin.merge(fused.origin);
  b.set_origin(std::move(origin));
}

Tensor pick(const Tensor& tensor, int64_t axis, const std::vector<int64_t>& indices) {
  Type type = tensor.type();
  type.shape[axis] = std::ssize(indices);
  if (type.quant.per_axis() && type.quant.axis == axis) {
    type.quant = {permuted(type.quant.scales, indices), permuted(type.quant.zero_points, indices),
                  indices.size() > 1 ? axis : 0};
  }
  Tensor result(std::move(type));
  const int64_t entry_bytes = strides_of(tensor.shape())[axis] * size_of(tensor.dtype());
  const std::string_view source = tensor.bytes();
  char* out = result.mutable_bytes().data();
  for (int64_t block = 0; block < std::ssize(source); block += entry_bytes * tensor.shape()[axis]) {
    for (const int64_t index : indices) out = std::copy_n(&source[block + index * entry_bytes], entry_bytes, out);
  }
  return result;
}

Tensor all_values(const Element& element) {
  const auto [least, greatest] = range_of(element.dtype);
  std::vector<int64_t> values(greatest - least + 1);
  std::iota(values.begin(), values.end(), least);
  return Tensor::from_ints({element.dtype, {std::ssize(values)}, element.quant}, values);
}

Tensor evaluate_on(const Node& node, const std::vector<Tensor>& inputs, const Shape& result_shape) {
  Tensor result(node.output().type().with_shape(result_shape));
  node.op.evaluate(inputs, {&result, 1});
  return result;
}

Axes first_indices(int64_t count) {
  Axes indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Axes inverse_order(const Axes& order) {
  Axes inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

std::optional<Axes> surviving_axes(const Shape& from, const Shape& to) {
  Axes result(from.size(), -1);
  int64_t next = 0;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    while (next < std::ssize(to) && to[next] == 1) ++next;
    if (next == std::ssize(to) || to[next] != from[axis]) return std::nullopt;
    result[axis] = next++;
  }
  return result;
}

}  // namespace firn::passes
