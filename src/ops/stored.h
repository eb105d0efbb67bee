// Between real numbers and the integers that a tensor stores.
#pragma once

#include "ir/tensor.h"

namespace firn::ops {

/// The stored value for `real` in an integer or boolean type with at most one scale. It saturates, and rounds as
/// TFLM's QUANTIZE does; a type without a scale truncates.
int64_t stored_value(float real, const Type& type);

/// The stored values, less `offset`, of a tensor of at most 32 bits. The subtraction wraps.
std::vector<int32_t> stored_values(const Tensor& tensor, int32_t offset = 0);

/// The stored values less the zero point.
inline std::vector<int32_t> centred_values(const Tensor& tensor) {
  return stored_values(tensor, tensor.quant().zero_point());
}

/// Fills `output` with value + offset, limited to `bounds`.
void store_clamped(std::span<const int32_t> values, int32_t offset, std::pair<int32_t, int32_t> bounds, Tensor& output);

/// Fills quantized `output` with value + zero point, saturating.
void store_centred(std::span<const int32_t> values, Tensor& output);

}  // namespace firn::ops
