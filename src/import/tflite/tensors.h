// The file's tensors as types and constants of the IR.
#pragma once

#include "formats/tflite/model.h"
#include "ir/builder.h"

namespace firn::tflite {

/// The code of errors about what is valid in a .tflite file, but beyond firn.
inline constexpr std::string_view kUnsupported = "unsupported-operator";

/// Whether the IR can hold the tensor's values.
bool is_representable(const TensorInfo& tensor);

/// Floats of any width become float32, int4 int8 of four bits, and complex64 a further axis of two floats. Any other
/// type that is not representable becomes an integer type of about its size, which serves opaque nodes only.
Type type_of(const TensorInfo& tensor);

/// A sparse one becomes dense.
Tensor constant_of(const Model& model, const TensorInfo& tensor);

/// What TFLM puts in a variable at the start.
Tensor cleared_variable(const Type& type);

/// Quantized uint8 as the int8 with the same real values; any other element unchanged.
Element signed_element(const Element& element);

/// The same stored values with another meaning, as where a TFLM kernel copies bytes between unlike tensors.
Value relabel(Builder& b, Value value, const Element& element);

}  // namespace firn::tflite
