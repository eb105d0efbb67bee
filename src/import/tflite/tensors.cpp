#include "import/tflite/tensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "import/tflite/sparse.h"
#include "ops/build.h"
#include "support/float16.h"

namespace firn::tflite {
namespace {

bool is_float_type(TensorType type) {
  using enum TensorType;
  return type == float32 || type == float16 || type == bfloat16 || type == float64;
}

DType nearest_dtype(TensorType type) {
  using enum TensorType;
  if (is_float_type(type) || type == complex64) return DType::f32;
  if (type == int4) return DType::i8;
  if (type == uint16) return DType::i16;
  return dtype_of(type).value_or(DType::u8);
}

/// Mends what converters write and TFLM never looks at.
Quant usable_quant(const TensorInfo& tensor, DType dtype) {
  Quant quant = tensor.quant;
  if (dtype == DType::f32 || dtype == DType::boolean) return {};
  if (std::ranges::all_of(quant.scales, [](float scale) { return scale == 0; })) return {};
  // Channels whose weights are all zero.
  std::ranges::replace(quant.scales, 0.0F, std::numeric_limits<float>::min());
  // Biases that name the channel axis of their filter.
  if (tensor.rank() == 1) quant.axis = 0;
  if (tensor.type == TensorType::int4) quant.bits = 4;
  return quant;
}

float float_at(std::string_view bytes, TensorType type, size_t index) {
  if (type == TensorType::float64) {
    double value = 0;
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    return static_cast<float>(value);
  }
  uint16_t bits = 0;
  std::memcpy(&bits, &bytes[index * sizeof bits], sizeof bits);
  return type == TensorType::float16 ? from_float16(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
}

int64_t stored_bytes(TensorType stored, const Type& type) {
  using enum TensorType;
  if (stored == int4) return (type.count() + 1) / 2;
  if (stored == float16 || stored == bfloat16) return 2 * type.count();
  return stored == float64 ? 8 * type.count() : type.bytes();
}

/// The values that the tensor's buffer holds, as `type`.
Tensor decoded(const Model& model, const TensorInfo& tensor, const Type& type) {
  const std::string_view bytes = model.data(tensor);
  const int64_t needed = stored_bytes(tensor.type, type);
  if (std::ssize(bytes) < needed) {
    throw error("bad-tflite", "the tensor \"{}\" of shape {} needs {} bytes, but has {}", tensor.name,
                to_string(tensor.shape), needed, bytes.size())
        .help("the file is damaged; copy or convert it again");
  }
  if (dtype_of(tensor.type)) return Tensor::from_bytes(type, bytes.substr(0, needed));
  Tensor result(type);
  size_t index = 0;
  if (tensor.type == TensorType::int4) {
    for (int8_t& value : result.mutable_data<int8_t>()) {
      const int nibble = (static_cast<uint8_t>(bytes[index / 2]) >> (4 * (index % 2))) & 15;
      value = static_cast<int8_t>((nibble ^ 8) - 8);
      ++index;
    }
  } else {
    for (float& value : result.mutable_data<float>()) value = float_at(bytes, tensor.type, index++);
  }
  return result;
}

}  // namespace

bool is_representable(const TensorInfo& tensor) {
  return !tensor.is_blockwise &&
         (dtype_of(tensor.type) || is_float_type(tensor.type) || tensor.type == TensorType::int4);
}

Type type_of(const TensorInfo& tensor) {
  const DType dtype = nearest_dtype(tensor.type);
  Type type{dtype, tensor.shape, usable_quant(tensor, dtype)};
  if (tensor.type == TensorType::complex64) type.shape.push_back(2);
  try {
    validate(type);
  } catch (Diagnostic& problem) {
    throw problem.at(fmt::format("tensor \"{}\"", tensor.name));
  }
  return type;
}

Tensor constant_of(const Model& model, const TensorInfo& tensor) {
  const Type type = type_of(tensor);
  if (!tensor.sparsity) return decoded(model, tensor, type);
  const std::vector<int64_t> positions = sparse_positions(*tensor.sparsity, type.shape);
  const Tensor values = decoded(model, tensor, {type.dtype, {std::ssize(positions)}});
  Tensor result(type);
  char* out = result.mutable_bytes().data();
  const int64_t width = size_of(type.dtype);
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(out + positions[i] * width, &values.bytes()[i * width], width);
  return result;
}

Tensor cleared_variable(const Type& type) {
  return Tensor::filled(type, type.dtype == DType::i8 && type.is_quantized() ? type.quant.zero_point() : 0);
}

Element signed_element(const Element& element) {
  if (element.dtype != DType::u8 || element.quant.empty()) return element;
  Element result{DType::i8, element.quant};
  for (int32_t& zero_point : result.quant.zero_points) zero_point -= 128;
  return result;
}

Value relabel(Builder& b, Value value, const Element& element) {
  if (value.type().element() == element) return value;
  if (value.dtype() != element.dtype) {
    throw error("bad-type", "a tensor is {}, but the file declares {}", to_string(value.dtype()),
                to_string(element.dtype))
        .help("the file is inconsistent; convert the model again");
  }
  if (const Tensor* data = value.constant()) return b.constant(data->viewed_as(value.type().with_element(element)));
  if (element.quant.empty()) return b.add(ops::Cast{element.dtype}, {value});
  if (element.dtype == DType::i8 && value.type().is_quantized()) {
    std::vector<int64_t> identity(256);
    std::iota(identity.begin(), identity.end(), -128);
    return b.add(ops::Lookup{}, {value, b.constant(Tensor::from_ints({DType::i8, {256}, element.quant}, identity))});
  }
  // Exact for the values that a float holds.
  const Value steps = ops::sub(b, ops::cast(b, value, DType::f32), element.quant.zero_point());
  return ops::convert(b, ops::mul(b, steps, element.quant.scale()), element);
}

}  // namespace firn::tflite
