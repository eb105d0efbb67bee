// Shorthand for adding operators to a Builder. These accept negative axes, fill in what is optional, and add
// nothing where an operator would do nothing. Plain arithmetic is for float and unquantized integer tensors;
// the functions that move data take quantized ones too.
#pragma once

#include <optional>

#include "ir/builder.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/unary.h"

namespace firn::ops {

// Constants.

/// A rank-0 constant of `like`'s element type with the real value `value`.
Value scalar_like(Builder& b, Value like, double value);
Value filled(Builder& b, Shape shape, double value, DType dtype = DType::f32);
Value int_constant(Builder& b, Shape shape, const std::vector<int64_t>& values, DType dtype = DType::i64);
/// The data of `value`. If it is not constant, throws an error that calls it `what` and suggests --set.
const Tensor& require_constant(Value value, std::string_view what);

// Elementwise.

Value unary(Builder& b, Unary::Kind kind, Value x);
Value binary(Builder& b, Binary::Kind kind, Value x, Value y);
Value binary(Builder& b, Binary::Kind kind, Value x, double y);
Value binary(Builder& b, Binary::Kind kind, double x, Value y);
template <typename X, typename Y>
Value add(Builder& b, X x, Y y) {
  return binary(b, Binary::Kind::add, x, y);
}
template <typename X, typename Y>
Value sub(Builder& b, X x, Y y) {
  return binary(b, Binary::Kind::sub, x, y);
}
template <typename X, typename Y>
Value mul(Builder& b, X x, Y y) {
  return binary(b, Binary::Kind::mul, x, y);
}
template <typename X, typename Y>
Value div(Builder& b, X x, Y y) {
  return binary(b, Binary::Kind::div, x, y);
}
Value clamp(Builder& b, Value x, float low, float high);
Value relu(Builder& b, Value x);
Value select(Builder& b, Value condition, Value x, Value y);
Value cast(Builder& b, Value x, DType to);
Value convert(Builder& b, Value x, const Element& to);
/// Rounds float `x` to the grid of `element` and back.
Value fake_quantize(Builder& b, Value x, const Element& element);

// Moving data. A reshape of a reshape, or a transpose of a transpose, becomes one.

/// One size may be -1.
Value reshape(Builder& b, Value x, Shape shape);
Value squeeze(Builder& b, Value x, const Axes& axes);
/// The axes count in the result.
Value unsqueeze(Builder& b, Value x, const Axes& axes);
/// Becomes a reshape if only axes of size 1 move.
Value transpose(Builder& b, Value x, const Axes& permutation);
Value move_axis(Builder& b, Value x, int64_t from, int64_t to);
/// Python's x[start:stop:step] along one axis: negative bounds count from the end, and all are clipped.
Value slice(Builder& b, Value x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1);
/// x[index] along an axis, which is dropped.
Value take(Builder& b, Value x, int64_t axis, int64_t index);
Values split(Builder& b, Value x, int64_t axis, const Shape& sizes);
Value reverse(Builder& b, Value x, int64_t axis);
Value concat(Builder& b, const Values& parts, int64_t axis);
Value stack(Builder& b, const Values& parts, int64_t axis);
/// Negative amounts crop.
Value pad(Builder& b, Value x, const Pad& amounts);
Value broadcast_to(Builder& b, Value x, const Shape& shape);
Value tile(Builder& b, Value x, const Shape& repeats);
/// Constant indices may be negative; evenly spaced ones become a slice.
Value gather(Builder& b, Value data, Value indices, int64_t axis);
/// On [N, H, W, C], in TensorFlow's order (ONNX's DCR).
Value depth_to_space(Builder& b, Value x, int64_t block);
Value space_to_depth(Builder& b, Value x, int64_t block);

// Reductions.

Value reduce(Builder& b, Reduce::Kind kind, Value x, const Axes& axes, bool keep_axes);
/// int32.
Value arg_reduce(Builder& b, bool greatest, Value x, int64_t axis, bool keep_axis);
Value softmax(Builder& b, Value x, int64_t axis, bool log = false);

// Float layers. A bias may be left out as Value(). The weights must be constant unless said otherwise.

/// The filter is [O, KH, KW, C / groups], and gives the window its size. Makes a DepthwiseConv where groups == C > 1.
Value conv(Builder& b, Value x, Value filter, Value bias, Window window, int64_t groups = 1);
/// The filter is [O, KH, KW, C / groups]. Unlike the operator, this takes groups, dilation and any padding.
Value transpose_conv(Builder& b, Value x, Value filter, Value bias, Window window, int64_t groups = 1);
/// The weights are [O, K]. If they or the bias are not constant, this is a MatMul and an addition.
Value dense(Builder& b, Value x, Value weights, Value bias);
/// NumPy's matmul, vectors included. Makes a Dense where one side is a constant matrix.
Value matmul(Builder& b, Value x, Value y);
/// NumPy's einsum of one or more operands, with ellipses and implicit results.
Value einsum(Builder& b, std::string_view equation, const Values& operands);

}  // namespace firn::ops
