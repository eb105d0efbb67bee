#include "formats/onnx/tensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/diagnostics.h"
#include "support/float16.h"

namespace firn::onnx {
namespace {

struct Encoding {
  TensorProto::DataType data_type;
  DType dtype;
  int64_t bits;
  bool is_signed;
};

// The first row of each DType is its own type.
constexpr Encoding kEncodings[] = {
    {TensorProto::FLOAT, DType::f32, 32, false},    {TensorProto::INT8, DType::i8, 8, true},
    {TensorProto::UINT8, DType::u8, 8, false},      {TensorProto::INT16, DType::i16, 16, true},
    {TensorProto::INT32, DType::i32, 32, true},     {TensorProto::INT64, DType::i64, 64, true},
    {TensorProto::BOOL, DType::boolean, 8, false},  {TensorProto::FLOAT16, DType::f32, 16, false},
    {TensorProto::BFLOAT16, DType::f32, 16, false}, {TensorProto::DOUBLE, DType::f32, 64, false},
    {TensorProto::UINT16, DType::i32, 16, false},   {TensorProto::UINT32, DType::i64, 32, false},
    {TensorProto::UINT64, DType::i64, 64, false},   {TensorProto::INT4, DType::i8, 4, true},
    {TensorProto::UINT4, DType::u8, 4, false},
};

const Encoding& encoding_of(int64_t data_type) {
  for (const Encoding& encoding : kEncodings) {
    if (encoding.data_type == data_type) return encoding;
  }
  throw error("unsupported-type", "firn has no tensors of type {}", data_type_name(data_type))
      .help("export the model with float32, int8 or int64 tensors");
}

uint64_t to_float16(float value) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (size >= 65520) return sign | 0x7c00;
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  // A fraction that rounds up to 2048 carries into the exponent.
  const auto fraction = static_cast<uint64_t>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return sign | ((static_cast<uint64_t>(exponent + 14) << 10) + fraction);
}

uint64_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float float_from_bits(int64_t data_type, uint64_t bits) {
  if (data_type == TensorProto::FLOAT16) return from_float16(static_cast<uint16_t>(bits));
  if (data_type == TensorProto::DOUBLE) return static_cast<float>(std::bit_cast<double>(bits));
  return std::bit_cast<float>(static_cast<uint32_t>(data_type == TensorProto::BFLOAT16 ? bits << 16 : bits));
}

uint64_t float_to_bits(int64_t data_type, float value) {
  if (data_type == TensorProto::FLOAT16) return to_float16(value);
  if (data_type == TensorProto::BFLOAT16) return to_bfloat16(value);
  return data_type == TensorProto::DOUBLE ? std::bit_cast<uint64_t>(double{value}) : std::bit_cast<uint32_t>(value);
}

uint64_t bits_at(std::string_view raw, int64_t width, int64_t index) {
  if (width == 4) return static_cast<uint8_t>(raw[index / 2]) >> (index % 2 * 4) & 15;
  uint64_t bits = 0;
  std::memcpy(&bits, raw.data() + index * (width / 8), width / 8);
  return bits;
}

void store_bits(std::string& raw, int64_t width, int64_t index, uint64_t bits) {
  if (width == 4) {
    raw[index / 2] = static_cast<char>(raw[index / 2] | (bits & 15) << (index % 2 * 4));
  } else {
    std::memcpy(raw.data() + index * (width / 8), &bits, width / 8);
  }
}

template <typename Field>
std::string low_bytes(const Field& field, size_t each) {
  std::string raw;
  for (const auto& value : field) raw.append(reinterpret_cast<const char*>(&value), each);
  return raw;
}

/// The typed field's elements as raw data. 4-bit integers come in pairs there too.
std::string raw_from_fields(const TensorProto& proto, const Encoding& encoding) {
  const size_t each = (encoding.bits + 7) / 8;
  switch (encoding.data_type) {
    case TensorProto::FLOAT:
      return low_bytes(proto.float_data(), each);
    case TensorProto::DOUBLE:
      return low_bytes(proto.double_data(), each);
    case TensorProto::INT64:
      return low_bytes(proto.int64_data(), each);
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return low_bytes(proto.uint64_data(), each);
    default:
      return low_bytes(proto.int32_data(), each);
  }
}

Tensor widened(const Type& type, const Encoding& encoding, std::string_view raw) {
  const int64_t count = type.count();
  if (type.is_float()) {
    std::vector<float> values(count);
    for (int64_t i = 0; i < count; ++i) values[i] = float_from_bits(encoding.data_type, bits_at(raw, encoding.bits, i));
    return Tensor::from_floats(type.shape, values);
  }
  std::vector<int64_t> values(count);
  const int64_t spare = encoding.is_signed ? 64 - encoding.bits : 0;
  for (int64_t i = 0; i < count; ++i) {
    values[i] = static_cast<int64_t>(bits_at(raw, encoding.bits, i) << spare) >> spare;
    if (!encoding.is_signed && values[i] < 0) {
      throw error("unsupported-type", "a uint64 value does not fit int64").help("export the model with int64");
    }
  }
  return Tensor::from_ints(type, values);
}

}  // namespace

std::string data_type_name(int64_t data_type) {
  static constexpr std::string_view kNames[] = {
      "undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
      "int32",          "int64",      "string",         "bool",       "float16",   "float64",
      "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
      "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
      "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"};
  if (data_type < 0 || data_type >= std::ssize(kNames)) return fmt::format("number {}", data_type);
  return std::string(kNames[data_type]);
}

DType dtype_of(int64_t data_type) { return encoding_of(data_type).dtype; }

TensorProto::DataType data_type_of(DType dtype) {
  const auto* found = std::ranges::find(kEncodings, dtype, &Encoding::dtype);
  if (found != std::end(kEncodings)) return found->data_type;
  throw error("unsupported-output", "firn does not write {} tensors to ONNX", to_string(dtype))
      .help("write a .tflite or compile to C instead, or cut the model before them with --outputs");
}

int64_t raw_size(const TensorProto& proto) {
  return (element_count({proto.dims().begin(), proto.dims().end()}) * encoding_of(proto.data_type()).bits + 7) / 8;
}

Tensor to_tensor(const TensorProto& proto) {
  const Encoding& encoding = encoding_of(proto.data_type());
  const Type type{encoding.dtype, {proto.dims().begin(), proto.dims().end()}};
  validate(type);
  const std::string from_fields = proto.has_raw_data() ? "" : raw_from_fields(proto, encoding);
  const std::string_view raw = proto.has_raw_data() ? proto.raw_data() : from_fields;
  if (std::ssize(raw) != raw_size(proto)) {
    throw error("bad-tensor", "a {} tensor of shape {} needs {} values ({} bytes), but has {} bytes",
                data_type_name(proto.data_type()), to_string(type.shape), type.count(), raw_size(proto), raw.size())
        .help("the file is damaged; export the model again");
  }
  return encoding.data_type == data_type_of(type.dtype) ? Tensor::from_bytes(type, raw) : widened(type, encoding, raw);
}

Tensor to_tensor(const SparseTensorProto& proto) {
  const Tensor values = to_tensor(proto.values());
  const Tensor indices = to_tensor(proto.indices());
  Tensor dense(Type{values.dtype(), {proto.dims().begin(), proto.dims().end()}});
  const Shape sizes = indices.rank() == 2 ? dense.shape() : Shape{dense.count()};
  const auto bad = [] {
    return error("bad-tensor", "a sparse tensor's indices do not fit its values and shape")
        .help("the file is damaged; export the model again");
  };
  if (indices.count() != values.count() * std::ssize(sizes)) throw bad();
  const std::vector<int64_t> coordinates = indices.to_ints();
  auto coordinate = coordinates.begin();
  const int64_t each = size_of(values.dtype());
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      if (*coordinate < 0 || *coordinate >= size) throw bad();
      position = position * size + *coordinate++;
    }
    std::memcpy(dense.mutable_bytes().data() + position * each, values.bytes().data() + i * each, each);
  }
  return dense;
}

std::vector<double> to_doubles(const TensorProto& proto) {
  const std::vector<float> rounded = to_tensor(proto).to_floats();
  std::vector<double> values(rounded.begin(), rounded.end());
  if (proto.data_type() != TensorProto::DOUBLE) return values;
  const std::string raw = proto.has_raw_data() ? proto.raw_data() : low_bytes(proto.double_data(), sizeof(double));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = std::bit_cast<double>(bits_at(raw, 64, i));
  return values;
}

TensorProto to_proto(const std::string& name, const Tensor& tensor) {
  return to_proto(name, tensor, data_type_of(tensor.dtype()));
}

TensorProto to_proto(const std::string& name, const Tensor& tensor, int32_t data_type) {
  const Encoding& encoding = encoding_of(data_type);
  if (encoding.dtype != tensor.dtype()) {
    throw internal_error("{} cannot be written as {}", to_string(tensor.type()), data_type_name(data_type));
  }
  TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(data_type);
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  std::string& raw = *proto.mutable_raw_data();
  if (data_type == data_type_of(tensor.dtype())) {
    raw = tensor.bytes();
    return proto;
  }
  raw.resize(raw_size(proto));
  int64_t index = 0;
  if (tensor.type().is_float()) {
    for (const float x : tensor.data<float>()) store_bits(raw, encoding.bits, index++, float_to_bits(data_type, x));
  } else {
    for (const int64_t x : tensor.to_ints()) store_bits(raw, encoding.bits, index++, x);
  }
  return proto;
}

ValueInfoProto to_value_info(const std::string& name, int32_t data_type, const Shape& shape) {
  ValueInfoProto info;
  info.set_name(name);
  TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(data_type);
  TensorShapeProto& sizes = *type.mutable_shape();
  for (const int64_t size : shape) sizes.add_dim()->set_dim_value(size);
  return info;
}

}  // namespace firn::onnx
