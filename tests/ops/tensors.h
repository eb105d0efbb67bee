// Short ways to write tensors, and to apply operators to them.
#pragma once

#include <gmock/gmock.h>

#include "ops/build.h"

namespace firn::testing {

using Floats = std::vector<float>;
using Ints = std::vector<int64_t>;

inline Tensor floats(const Shape& shape, const Floats& values) { return Tensor::from_floats(shape, values); }
inline Tensor int32s(const Ints& values) { return Tensor::from_ints({DType::i32, {std::ssize(values)}}, values); }
inline Element int8_element(float scale, int32_t zero_point) { return {DType::i8, Quant::uniform(scale, zero_point)}; }
inline Tensor int8s(const Shape& shape, float scale, int32_t zero_point, const Ints& values) {
  return Tensor::from_ints({DType::i8, shape, Quant::uniform(scale, zero_point)}, values);
}

/// 0, 1, 2, ...
inline Tensor counting(const Shape& shape) {
  Floats values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  return floats(shape, values);
}

inline Tensor result_of(const Op& op, const std::vector<Tensor>& inputs, const std::vector<Element>& element = {}) {
  Builder b;
  Values values;
  for (const Tensor& input : inputs) values.push_back(b.constant(input));
  return *b.add_many(op, values, element).front().constant();
}

inline void expect_floats(const Tensor& got, const Shape& shape, const Floats& values, float tolerance = 1e-5F) {
  EXPECT_EQ(got.shape(), shape);
  EXPECT_THAT(got.to_floats(), ::testing::Pointwise(::testing::FloatNear(tolerance), values));
}

/// The message of the Diagnostic that `work` throws; "" if it throws none.
template <typename Work>
std::string refusal(const Work& work) {
  Diagnostics diagnostics;
  return diagnostics.attempt(work) ? "" : diagnostics.all().front().message;
}

}  // namespace firn::testing
