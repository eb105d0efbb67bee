// TensorFlow's lists of tensors, which the converter leaves in a file as Flex operators.
#pragma once

#include "formats/tflite/model.h"
#include "ir/builder.h"

namespace firn::tflite {

/// The name of a list operator, without "Flex"; empty for any other operator.
std::string_view list_operator_name(const Operator& op);

/// As ops::stack() along a new first axis, but rows that were taken from one tensor come from it in one piece.
Value stack_rows(Builder& b, const Values& rows);

}  // namespace firn::tflite
