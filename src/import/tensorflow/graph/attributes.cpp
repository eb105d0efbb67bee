#include "import/tensorflow/graph/attributes.h"

#include <algorithm>
#include <cstring>

#include "import/tensorflow/graph/wire.pb.h"
#include "support/diagnostics.h"

namespace firn::tensorflow {
namespace {

std::optional<Shape> decoded_shape(const wire::Shape& message) {
  if (message.unknown_rank()) return std::nullopt;
  Shape shape;
  for (const auto& dim : message.dim()) shape.push_back(dim.size());
  return shape;
}

void encode_shape(const Shape& shape, wire::Shape& message) {
  for (const int64_t size : shape) message.add_dim()->set_size(size);
}

/// Stores the low bytes of each listed value. A list that is too short repeats its last value.
template <typename T>
void store_listed(const google::protobuf::RepeatedField<T>& values, RawTensor& raw) {
  const auto width = static_cast<size_t>(element_size(raw.type));
  const size_t count = raw.bytes.size() / width;
  const auto listed = static_cast<size_t>(values.size());
  if (listed > count) {
    throw error("bad-tensor", "a tensor of shape {} lists {} values", to_string(raw.shape), listed);
  }
  const T* source = values.data();
  for (size_t i = 0; listed > 0 && i < count; ++i) {
    std::memcpy(raw.bytes.data() + i * width, source + (i < listed ? i : listed - 1), width);
  }
}

/// A complex tensor as floats with a further last axis of 2.
template <typename T>
void split_complex(const google::protobuf::RepeatedField<T>& values, RawTensor& raw) {
  raw.type = sizeof(T) == sizeof(float) ? DataType::f32 : DataType::f64;
  raw.shape.push_back(2);
  if (!raw.bytes.empty() || values.size() < 2) return;
  raw.bytes.resize(byte_size(raw.type, raw.shape));
  const size_t pairs = static_cast<size_t>(values.size()) / 2;
  for (size_t i = 0; i < raw.bytes.size() / (2 * sizeof(T)); ++i) {
    std::memcpy(raw.bytes.data() + 2 * sizeof(T) * i, values.data() + 2 * std::min(i, pairs - 1), 2 * sizeof(T));
  }
}

void store_values(const wire::Tensor& message, RawTensor& raw) {
  switch (raw.type) {
    case DataType::f32:
      return store_listed(message.float_val(), raw);
    case DataType::f64:
      return store_listed(message.double_val(), raw);
    case DataType::i64:
      return store_listed(message.int64_val(), raw);
    case DataType::u32:
      return store_listed(message.uint32_val(), raw);
    case DataType::boolean:
      return store_listed(message.bool_val(), raw);
    case DataType::f16:
    case DataType::bf16:
      return store_listed(message.half_val(), raw);
    default:
      return store_listed(message.int_val(), raw);
  }
}

}  // namespace

const wire::AttrValue& Attributes::find(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return wire::AttrValue::default_instance();
  read_.insert(found->first);
  return *found->second;
}

std::vector<std::string> Attributes::unread() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : values_) {
    if (!read_.contains(key) && !value->has_type() && value->list().type().empty()) keys.push_back(key);
  }
  return keys;
}

wire::AttrValue& Attributes::replace(const std::string& key) {
  const auto value = std::make_shared<wire::AttrValue>();
  values_[key] = value;
  return *value;
}

int64_t Attributes::integer(std::string_view key, int64_t otherwise) const {
  return has(key) ? find(key).i() : otherwise;
}

float Attributes::real(std::string_view key, float otherwise) const { return has(key) ? find(key).f() : otherwise; }

bool Attributes::flag(std::string_view key, bool otherwise) const { return has(key) ? find(key).b() : otherwise; }

std::string Attributes::text(std::string_view key, std::string_view otherwise) const {
  return has(key) ? find(key).s() : std::string(otherwise);
}

DataType Attributes::type(std::string_view key, DataType otherwise) const {
  return has(key) ? static_cast<DataType>(find(key).type()) : otherwise;
}

std::vector<int64_t> Attributes::integers(std::string_view key) const {
  const auto& values = find(key).list().i();
  return {values.begin(), values.end()};
}

std::vector<float> Attributes::reals(std::string_view key) const {
  const auto& values = find(key).list().f();
  return {values.begin(), values.end()};
}

std::vector<DataType> Attributes::types(std::string_view key) const {
  std::vector<DataType> result;
  for (const int value : find(key).list().type()) result.push_back(static_cast<DataType>(value));
  return result;
}

std::optional<Shape> Attributes::shape(std::string_view key, size_t index) const {
  const wire::AttrValue& value = find(key);
  if (value.has_shape()) return decoded_shape(value.shape());
  if (index >= static_cast<size_t>(value.list().shape_size())) return std::nullopt;
  return decoded_shape(value.list().shape(static_cast<int>(index)));
}

RawTensor Attributes::tensor(std::string_view key) const {
  const wire::Tensor& message = find(key).tensor();
  const std::optional<Shape> sizes = decoded_shape(message.tensor_shape());
  if (!find(key).has_tensor() || !sizes) throw error("bad-tensor", "the attribute \"{}\" is not a tensor", key);
  RawTensor raw{static_cast<DataType>(message.dtype()), *sizes, message.tensor_content()};
  if (raw.type == DataType::complex64) split_complex(message.scomplex_val(), raw);
  if (raw.type == DataType::complex128) split_complex(message.dcomplex_val(), raw);
  require_ir_type(raw.type);
  const int64_t bytes = byte_size(raw.type, raw.shape);
  if (raw.bytes.empty()) {
    raw.bytes.resize(bytes);
    store_values(message, raw);
  } else if (std::ssize(raw.bytes) != bytes) {
    throw error("bad-tensor", "a {} tensor of shape {} needs {} bytes, but has {}", type_name(raw.type),
                to_string(raw.shape), bytes, raw.bytes.size())
        .help("the file is damaged; export or copy it again");
  }
  return raw;
}

std::vector<std::string> Attributes::strings(std::string_view key) const {
  const auto& values = find(key).tensor().string_val();
  return {values.begin(), values.end()};
}

std::string Attributes::function(std::string_view key) const { return find(key).func().name(); }

std::vector<std::string> Attributes::functions(std::string_view key) const {
  std::vector<std::string> names;
  for (const auto& listed : find(key).list().func()) names.push_back(listed.name());
  return names;
}

Attributes& Attributes::set_integer(const std::string& key, int64_t value) {
  replace(key).set_i(value);
  return *this;
}

Attributes& Attributes::set_flag(const std::string& key, bool value) {
  replace(key).set_b(value);
  return *this;
}

Attributes& Attributes::set_text(const std::string& key, const std::string& value) {
  replace(key).set_s(value);
  return *this;
}

Attributes& Attributes::set_type(const std::string& key, DataType value) {
  replace(key).set_type(static_cast<wire::DataType>(value));
  return *this;
}

Attributes& Attributes::set_types(const std::string& key, const std::vector<DataType>& values) {
  wire::AttrValue::List& list = *replace(key).mutable_list();
  for (const DataType value : values) list.add_type(static_cast<wire::DataType>(value));
  return *this;
}

Attributes& Attributes::set_shape(const std::string& key, const Shape& value) {
  encode_shape(value, *replace(key).mutable_shape());
  return *this;
}

Attributes& Attributes::set_tensor(const std::string& key, const RawTensor& value) {
  wire::Tensor& message = *replace(key).mutable_tensor();
  message.set_dtype(static_cast<wire::DataType>(value.type));
  encode_shape(value.shape, *message.mutable_tensor_shape());
  message.set_tensor_content(value.bytes);
  return *this;
}

}  // namespace firn::tensorflow
