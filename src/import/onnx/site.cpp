#include "import/onnx/site.h"

#include <algorithm>
#include <numeric>

#include "import/onnx/importer.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

const Tensor& single_number(const Site& n, size_t index, std::string_view what) {
  const Tensor& tensor = n.constant(index, what);
  if (tensor.count() != 1) throw invalid("{} must be one number, but has shape {}", what, to_string(tensor.shape()));
  return tensor;
}

}  // namespace

Items items_of(const Values& values) {
  Items items;
  for (const Value value : values) items.push_back({value});
  return items;
}

Item sequence_item(Values tensors, int32_t data_type) { return {{}, data_type, std::move(tensors)}; }

Diagnostic unsupported(std::string_view what, std::string advice) {
  return error("unsupported", "firn does not support {}", what).note("the node is valid ONNX").help(std::move(advice));
}

bool Site::has(size_t index) const {
  asked_inputs.insert(index);
  return index < items.size() && items[index].is_known();
}

Value Site::operator[](size_t index) const { return has(index) ? items[index].value : Value(); }

Values Site::inputs() const {
  Values values;
  for (size_t i = 0; i < items.size(); ++i) values.push_back((*this)[i]);
  return values;
}

Value Site::ranked(size_t index, int64_t least, int64_t most) const {
  const Value value = (*this)[index];
  if (value && (value.rank() < least || value.rank() > most)) {
    throw invalid("the input \"{}\" has shape {}, but needs rank {}", node.input(static_cast<int>(index)),
                  to_string(value.shape()),
                  least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
  }
  return value;
}

const Tensor& Site::constant(size_t index, std::string_view what) const {
  const Value value = (*this)[index];
  if (!value) throw invalid("{} is missing", what);
  if (value.constant() != nullptr) return *value.constant();
  throw error("not-constant", "{} (\"{}\") must be known at compile time, but depends on the model's inputs", what,
              node.input(static_cast<int>(index)))
      .help("make the input that decides it constant, with --set NAME=VALUE");
}

int64_t Site::constant_int(size_t index, std::string_view what) const {
  return single_number(*this, index, what).to_ints().front();
}

float Site::constant_float(size_t index, std::string_view what) const {
  return single_number(*this, index, what).to_floats().front();
}

std::optional<Ints> Site::list(size_t index, std::string_view name) const {
  if (has(index)) return constant(index, fmt::format("the input {}", name)).to_ints();
  if (has_attribute(name)) return integers(name);
  return std::nullopt;
}

const AttributeProto& Site::attribute(std::string_view name) const {
  const AttributeProto* found = find_attribute(node, name);
  if (found == nullptr) return AttributeProto::default_instance();
  asked_attributes.emplace(name);
  return *found;
}

bool Site::has_attribute(std::string_view name) const { return find_attribute(node, name) != nullptr; }

int64_t Site::integer(std::string_view name, int64_t fallback) const {
  return has_attribute(name) ? attribute(name).i() : fallback;
}

float Site::real(std::string_view name, float fallback) const { return optional_real(name).value_or(fallback); }

std::optional<float> Site::optional_real(std::string_view name) const {
  return has_attribute(name) ? std::optional(attribute(name).f()) : std::nullopt;
}

std::string Site::text(std::string_view name) const { return attribute(name).s(); }

std::string_view Site::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string given = text(name);
  if (given.empty()) return *choices.begin();
  if (const auto* found = std::ranges::find(choices, given); found != choices.end()) return *found;
  throw invalid("the attribute {} is \"{}\", but must be one of: {}", name, given,
                join(std::vector<std::string>(choices.begin(), choices.end())));
}

Ints Site::integers(std::string_view name, Ints fallback) const {
  const auto& values = attribute(name).ints();
  return values.empty() ? std::move(fallback) : Ints(values.begin(), values.end());
}

std::vector<float> Site::reals(std::string_view name) const {
  const auto& values = attribute(name).floats();
  return {values.begin(), values.end()};
}

std::vector<std::string> Site::texts(std::string_view name) const {
  const auto& values = attribute(name).strings();
  return {values.begin(), values.end()};
}

Item Site::tensor(std::string_view name) const {
  const AttributeProto& given = attribute(name);
  if (given.has_sparse_tensor()) {
    return {b.constant(onnx::to_tensor(given.sparse_tensor())), given.sparse_tensor().values().data_type()};
  }
  return importer.constant(b, given.t());
}

int64_t Site::axis(int64_t fallback) const { return normalize_axis(integer("axis", fallback), (*this)[0].rank()); }

size_t Site::output_count() const { return node.output_size(); }

bool Site::wants(size_t index) const {
  return index < output_count() && importer.is_read(node.output(static_cast<int>(index)));
}

DType dtype_for(int64_t data_type) { return data_type == TensorProto::STRING ? DType::i64 : onnx::dtype_of(data_type); }

Axes checked_axes(const Ints& axes, int64_t rank) {
  Axes result;
  for (const int64_t axis : axes) {
    const int64_t positive = normalize_axis(axis, rank);
    if (std::ranges::count(result, positive) > 0) throw invalid("the axes [{}] name an axis twice", join(axes));
    result.push_back(positive);
  }
  return result;
}

Ints counting(int64_t first, int64_t end) {
  Ints numbers(element_count({std::max<int64_t>(end - first, 0)}));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

int64_t size_between(const Shape& shape, int64_t first, int64_t end) {
  return element_count({shape.begin() + first, shape.begin() + end});
}

Value along_axis(Builder& b, Value x, int64_t axis, int64_t rank) {
  Shape shape(rank - axis, 1);
  shape.front() = x.type().count();
  return ops::reshape(b, x, shape);
}

}  // namespace firn::onnx_import
