// The checks that operators make of their inputs. Each throws a Diagnostic that starts with the operator's name.
#pragma once

#include <initializer_list>

#include "ir/op.h"
#include "support/diagnostics.h"

namespace firn::ops {

using firn::to_string;  // or the overloads in this namespace would hide the one for Shape

void expect_inputs(std::string_view op, Types inputs, size_t count);
void expect_rank(std::string_view op, std::string_view what, const Type& type, int64_t rank);
void expect_min_rank(std::string_view op, std::string_view what, const Type& type, int64_t rank);
void expect_axis(std::string_view op, int64_t axis, const Type& type);
void expect_not_empty(std::string_view op, std::string_view what, const Type& type);
void expect_same_element(std::string_view op, const Type& a, const Type& b);
/// At most one scale.
void expect_per_tensor(std::string_view op, const Type& type);
/// Float32, or quantized with one scale as one of `quantized`.
void expect_real(std::string_view op, const Type& type, std::initializer_list<DType> quantized);
/// A zero point of 0, if the type is quantized int16.
void expect_symmetric_int16(std::string_view op, const Type& type);
/// The weights and the bias fit the input. The weights have their output channels along `channel_axis`.
void expect_layer(std::string_view op, Types inputs, int64_t channel_axis);

/// The error for an element type that `op` does not take.
Diagnostic unsupported_type(std::string_view op, const Type& type);

/// An integer without a scale; not a boolean.
inline bool is_plain_integer(const Type& type) {
  return !type.is_float() && !type.is_quantized() && type.dtype != DType::boolean;
}

/// The element of `like` in another shape, without a float constant's grid.
inline Type result_like(const Type& like, Shape shape) { return {like.dtype, std::move(shape), like.element().quant}; }

}  // namespace firn::ops
