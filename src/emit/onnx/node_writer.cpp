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

AttributeProto floats_attribute(const std::string& name, const std::vector<float>& values) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::FLOATS);
  attribute.mutable_floats()->Add(values.begin(), values.end());
  return attribute;
}

AttributeProto texts_attribute(const std::string& name, const Names& values) {
  AttributeProto attribute = empty_attribute(name, AttributeProto::STRINGS);
  for (const std::string& value : values) attribute.add_strings(value);
  return attribute;
}

std::string ModelScope::use_classical_domain() {
  if (model_.opset_import_size() == 1) {
    OperatorSetIdProto& opset = *model_.add_opset_import();
    opset.set_domain("ai.onnx.ml");
    opset.set_version(3);
  }
  return model_.opset_import(1).domain();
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
  *model_.mutable_graph()->add_initializer() = to_proto(name, tensor);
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
  return add_many(type, inputs, 1, attributes).front();
}

Names NodeWriter::add_many(const std::string& type, const Names& inputs, size_t results,
                           const std::vector<AttributeProto>& attributes) {
  NodeProto& node = add_node(type, inputs, attributes);
  for (size_t i = 0; i < results; ++i) node.add_output(scope_.claim(to_lower(type)));
  return {node.output().begin(), node.output().end()};
}

std::string NodeWriter::add_classical(const std::string& type, const std::string& input, size_t results,
                                      const std::vector<AttributeProto>& attributes) {
  std::string name = add_many(type, {input}, results, attributes).back();
  graph_.mutable_node()->rbegin()->set_domain(scope_.use_classical_domain());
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
