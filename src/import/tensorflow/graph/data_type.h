// TensorFlow's element types, and how their tensors become the IR's.
#pragma once

#include <optional>
#include <string>

#include "ir/tensor.h"

namespace firn::tensorflow {

/// The values are TensorFlow's. Others than those named here may occur.
enum class DataType : int32_t {
  invalid = 0,
  f32 = 1,
  f64 = 2,
  i32 = 3,
  u8 = 4,
  i16 = 5,
  i8 = 6,
  string = 7,
  complex64 = 8,
  i64 = 9,
  boolean = 10,
  bf16 = 14,
  u16 = 17,
  complex128 = 18,
  f16 = 19,
  resource = 20,
  variant = 21,
  u32 = 22,
  u64 = 23,
};

std::string type_name(DataType type);
/// The bytes of one element. Throws unless the type is a number.
int64_t element_size(DataType type);
/// The IR's type that stands for `type`, if any does.
std::optional<DType> ir_type(DataType type);
/// As above, but throws if there is none.
DType require_ir_type(DataType type);
DataType data_type_of(DType dtype);
/// Whether the IR computes in this very type.
bool is_native(DataType type);

inline bool is_complex(DataType type) { return type == DataType::complex64 || type == DataType::complex128; }

/// A tensor as TensorFlow stores it.
struct RawTensor {
  DataType type = DataType::f32;
  Shape shape;
  std::string bytes;
};

/// The size of such a tensor. Throws if it is beyond the limits.
int64_t byte_size(DataType type, const Shape& shape);
Tensor to_ir(const RawTensor& raw);
RawTensor to_raw(const Tensor& tensor);

}  // namespace firn::tensorflow
