#include "import/tensorflow/graph/data_type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/diagnostics.h"
#include "support/float16.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

struct TypeRow {
  DataType type;
  std::string_view name;
  int64_t size;
  std::optional<DType> ir;
};

// Each IR type's own row comes before those that are converted to it.
constexpr TypeRow kTypeRows[] = {
    {DataType::f32, "float32", 4, DType::f32},
    {DataType::i8, "int8", 1, DType::i8},
    {DataType::u8, "uint8", 1, DType::u8},
    {DataType::i16, "int16", 2, DType::i16},
    {DataType::i32, "int32", 4, DType::i32},
    {DataType::i64, "int64", 8, DType::i64},
    {DataType::boolean, "bool", 1, DType::boolean},
    {DataType::f16, "float16", 2, DType::f32},
    {DataType::bf16, "bfloat16", 2, DType::f32},
    {DataType::f64, "float64", 8, DType::f32},
    {DataType::u16, "uint16", 2, DType::i32},
    {DataType::u32, "uint32", 4, DType::i64},
    {DataType::u64, "uint64", 8, {}},
    {DataType::complex64, "complex64", 8, {}},
    {DataType::complex128, "complex128", 16, {}},
    {DataType{11}, "qint8", 1, {}},
    {DataType{12}, "quint8", 1, {}},
    {DataType{13}, "qint32", 4, {}},
    {DataType::string, "string", 0, {}},
    {DataType::resource, "resource", 0, {}},
    {DataType::variant, "variant", 0, {}},
};

const TypeRow* row_of(DataType type) {
  const auto* row = std::ranges::find(kTypeRows, type, &TypeRow::type);
  return row == std::end(kTypeRows) ? nullptr : row;
}

Diagnostic unsupported_type(DataType type) {
  return error("unsupported-type", "tensors of type {} are not supported", type_name(type))
      .help("leave this part of the graph out with --inputs or --outputs");
}

template <typename From, typename To, typename Convert>
Tensor widened(const RawTensor& raw, Convert convert) {
  Tensor result(Type{require_ir_type(raw.type), raw.shape});
  const char* next = raw.bytes.data();
  for (To& element : result.mutable_data<To>()) {
    From stored{};
    std::memcpy(&stored, next, sizeof stored);
    next += sizeof stored;
    element = static_cast<To>(convert(stored));
  }
  return result;
}

}  // namespace

std::string type_name(DataType type) {
  const TypeRow* row = row_of(type);
  return row != nullptr ? std::string(row->name) : fmt::format("number {}", static_cast<int32_t>(type));
}

int64_t element_size(DataType type) {
  const TypeRow* row = row_of(type);
  if (row == nullptr || row->size == 0) throw unsupported_type(type);
  return row->size;
}

std::optional<DType> ir_type(DataType type) {
  const TypeRow* row = row_of(type);
  return row != nullptr ? row->ir : std::nullopt;
}

DType require_ir_type(DataType type) {
  if (const std::optional<DType> dtype = ir_type(type)) return *dtype;
  throw unsupported_type(type);
}

DataType data_type_of(DType dtype) { return std::ranges::find(kTypeRows, std::optional(dtype), &TypeRow::ir)->type; }

bool is_native(DataType type) {
  const std::optional<DType> dtype = ir_type(type);
  return dtype && data_type_of(*dtype) == type;
}

int64_t byte_size(DataType type, const Shape& shape) {
  const int64_t bytes = element_count(shape) * element_size(type);
  if (bytes > limits::kTensorBytes) {
    throw error("limit", "a tensor of shape {} is over the limit of {} bytes", to_string(shape),
                with_commas(limits::kTensorBytes))
        .help("use a smaller model");
  }
  return bytes;
}

Tensor to_ir(const RawTensor& raw) {
  const auto same = [](auto value) { return value; };
  switch (raw.type) {
    case DataType::f16:
      return widened<uint16_t, float>(raw, from_float16);
    case DataType::bf16:
      return widened<uint16_t, float>(raw, [](uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); });
    case DataType::f64:
      return widened<double, float>(raw, same);
    case DataType::u16:
      return widened<uint16_t, int32_t>(raw, same);
    case DataType::u32:
      return widened<uint32_t, int64_t>(raw, same);
    default:
      return Tensor::from_bytes({require_ir_type(raw.type), raw.shape}, raw.bytes);
  }
}

RawTensor to_raw(const Tensor& tensor) {
  return {data_type_of(tensor.dtype()), tensor.shape(), std::string(tensor.bytes())};
}

}  // namespace firn::tensorflow
