#include "ops/detail/product.h"

#include <Eigen/Core>

namespace firn::ops {
namespace {

template <typename Factor, typename Sum>
void add_integer_product(const ProductSize& size, const Factor* a, const Factor* b, Sum* result) {
  for (int64_t row = 0; row < size.rows; ++row) {
    const Factor* left = a + row * size.depth;
    for (int64_t column = 0; column < size.columns; ++column) {
      const Factor* right = b + column * size.depth;
      Sum sum = 0;
      for (int64_t k = 0; k < size.depth; ++k) {
        if constexpr (sizeof(Factor) == 2) {
          sum += static_cast<Sum>(left[k] * right[k]);  // cannot overflow, and vectorizes best in this form
        } else {
          sum += static_cast<Sum>(left[k]) * static_cast<Sum>(right[k]);
        }
      }
      result[row * size.result_stride + column] += sum;
    }
  }
}

}  // namespace

void add_product(const ProductSize& size, const float* a, const float* b, float* result) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(a, size.rows, size.depth);
  const Eigen::Map<const Matrix> right(b, size.columns, size.depth);
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> sums(result, size.rows, size.columns,
                                                   Eigen::OuterStride<>(size.result_stride));
  sums.noalias() += left * right.transpose();
}

void add_product(const ProductSize& size, const int16_t* a, const int16_t* b, uint32_t* result) {
  add_integer_product(size, a, b, result);
}

void add_product(const ProductSize& size, const int32_t* a, const int32_t* b, uint64_t* result) {
  add_integer_product(size, a, b, result);
}

void add_product(const ProductSize& size, const int64_t* a, const int64_t* b, uint64_t* result) {
  add_integer_product(size, a, b, result);
}

}  // namespace firn::ops
