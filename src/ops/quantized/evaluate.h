// Evaluation on quantized tensors, bit-exact with TFLM's reference kernels. The operators call these.
#pragma once

#include "ops/binary.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/unary.h"

namespace firn::ops {

void evaluate_quantized(const Unary& op, const Tensor& input, Tensor& output);
void evaluate_quantized(const Clamp& op, const Tensor& input, Tensor& output);
/// The operands have the shape of the output. Not for max and min, which need no arithmetic.
void evaluate_quantized(const Binary& op, const Tensor& a, const Tensor& b, Tensor& output);
void evaluate_quantized(const CumSum& op, const Tensor& input, Tensor& output);
void evaluate_quantized(const Softmax& op, const Tensor& input, Tensor& output);
void evaluate_quantized(const L2Normalize& op, const Tensor& input, Tensor& output);
/// Sum and mean. `sums` holds the sum of the stored values for each element of the output.
void finish_quantized(const Reduce& op, const Type& input, std::span<const int64_t> sums, Tensor& output);

}  // namespace firn::ops
