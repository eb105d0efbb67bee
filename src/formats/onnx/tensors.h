// Between ONNX's messages and the IR's types and tensors.
#pragma once

#include <optional>
#include <string>

#include "formats/onnx/onnx.pb.h"
#include "ir/tensor.h"

namespace firn::onnx {

/// As NumPy spells it: "float16", "int64".
std::string data_type_name(int64_t data_type);

/// The IR's type that holds ONNX's: float32 for 16-bit floats and double, int8 or uint8 for 4-bit integers, and a
/// wider signed type for the wide unsigned ones. Throws for strings, complex numbers and 8-bit floats.
DType dtype_of(int64_t data_type);
TensorProto::DataType data_type_of(DType dtype);

/// The bytes that the elements of `proto` take as raw data. Throws if its type or shape is not usable.
int64_t raw_size(const TensorProto& proto);

/// Throws if the data does not fit the shape. External data must have been loaded into raw_data.
Tensor to_tensor(const TensorProto& proto);
Tensor to_tensor(const SparseTensorProto& proto);
/// The elements, without rounding doubles to float.
std::vector<double> to_doubles(const TensorProto& proto);

/// The stored values as raw data; quantization is left out.
TensorProto to_proto(const std::string& name, const Tensor& tensor);
/// The same for a tensor whose dtype is dtype_of(data_type), narrowed back to `data_type`.
TensorProto to_proto(const std::string& name, const Tensor& tensor, int32_t data_type);

ValueInfoProto to_value_info(const std::string& name, int32_t data_type, const Shape& shape);

}  // namespace firn::onnx
