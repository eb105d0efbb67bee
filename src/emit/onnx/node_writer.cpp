#include "emit/onnx/node_writer.h"

#include <algorithm>
#include <cmath>

#include "formats/onnx/tensors.h"
#include "ops/convert.h"
#include "support/text.h"

namespace firn::onnx {
namespace {

AttributeProto empty_attribute(const std::string& name, AttributeProto::AttributeType type) {
  AttributeProto attribute;
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

}  // namespace

AttributeProto int_attribute(const std::string& name, int64_t value) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::INT);
  attribute.set_i(value);
  return attribute;
}

AttributeProto ints_attribute(const std::string& name, const std::vector<int64_t>& values) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::INTS);
  for (const int64_t value : values) attribute.add_ints(value);
  return attribute;
}

AttributeProto float_attribute(const std::string& name, float value) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::FLOAT);
  attribute.set_f(value);
  return attribute;
}

AttributeProto text_attribute(const std::string& name, const std::string& value) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::STRING);
  attribute.set_s(value);
  return attribute;
}

std::string ModelScope::claim(std::string_view wanted) {
  const std::string stem = wanted.empty() ? "value" : printable(wanted);
  std::string name = stem;
  while (uses_.contains(name)) name = fmt::format("{}_{}", stem, ++uses_[stem]);
  uses_[name] = 0;
  return name;
}

std::string ModelScope::constant(const Tensor& tensor) {
  const size_t hash = std::hash<std::string_view>()(tensor.bytes());
  for (auto [known, end] = constants_.equal_range(hash); known != end; ++known) {
    if (known->second.first == tensor) return known->second.second;
  }
  std::string name = claim("constant");
  *main_.add_initializer() = to_proto(name, tensor);
  constants_.emplace(hash, std::pair(tensor, name));
  return name;
}

NodeProto& NodeWriter::add_node(const std::string& type, const Names& inputs,
                                const std::vector<AttributeProto>& attributes) {
  NodeProto& node = *graph_.add_node();
  node.set_op_type(type);
  for (const std::string& input : inputs) node.add_input(input);
  for (const AttributeProto& attribute : attributes) *node.add_attribute() = attribute;
  return node;
}

std::string NodeWriter::add(const std::string& type, const Names& inputs,
                            const std::vector<AttributeProto>& attributes) {
  std::string name = scope_.claim(to_lower(type));
  add_node(type, inputs, attributes).add_output(name);
  return name;
}

std::string NodeWriter::constant(const Tensor& tensor) {
  if (!tensor.type().is_float() || tensor.quant().empty()) return scope_.constant(tensor);
  for (const DType dtype : {DType::i8, DType::u8}) {
    const auto holds = [range = range_of(dtype)](int32_t zero) { return zero >= range.first && zero <= range.second; };
    if (!std::ranges::all_of(tensor.quant().zero_points, holds)) continue;
    const Element integers{dtype, tensor.quant()};
    const Tensor stored = ops::converted(tensor, integers);
    if (ops::converted(stored, {}).to_floats() != tensor.to_floats()) continue;
    return convert("DequantizeLinear", scope_.constant(stored), integers);
  }
  return scope_.constant(tensor);
}

std::string NodeWriter::convert(const std::string& type, const std::string& x, const Element& integers) {
  const Quant& quant = integers.quant;
  const Shape shape = quant.per_axis() ? Shape{std::ssize(quant.scales)} : Shape{};
  const Tensor zeros = Tensor::from_ints({integers.dtype, shape}, {quant.zero_points.begin(), quant.zero_points.end()});
  const Names inputs{x, scope_.constant(Tensor::from_floats(shape, quant.scales)), scope_.constant(zeros)};
  return quant.per_axis() ? add(type, inputs, {int_attribute("axis", quant.axis)}) : add(type, inputs);
}

std::string NodeWriter::ints(const std::vector<int64_t>& values) {
  return constant(Tensor::from_ints({DType::i64, {std::ssize(values)}}, values));
}

std::string NodeWriter::cast(const std::string& x, DType to) {
  return add("Cast", {x}, {int_attribute("to", data_type_of(to))});
}

std::string NodeWriter::clamp(const std::string& x, float low, float high, DType dtype) {
  if (dtype == DType::f32 && low == 0 && high == INFINITY) return add("Relu", {x});
  const auto bound = [&](float value) {
    return std::isinf(value) && dtype != DType::f32 ? ""
                                                    : scalar(dtype == DType::f32 ? value : std::round(value), dtype);
  };
  return add("Clip", {x, bound(low), bound(high)});
}

std::string NodeWriter::activate(const std::string& x, ops::Activation activation, DType dtype) {
  const auto [low, high] = ops::real_bounds(activation);
  return activation == ops::Activation::none ? x : clamp(x, low, high, dtype);
}

}  // namespace firn::onnx
