// The matrix products behind convolutions, dense layers and MatMul. All matrices are row-major.
#pragma once

#include <cstdint>

namespace firn::ops {

struct ProductSize {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t result_stride = 0;  // between the result's rows
};

/// result[rows, columns] += a[rows, depth] x transpose(b[columns, depth]). Integer sums wrap.
void add_product(const ProductSize& size, const float* a, const float* b, float* result);
void add_product(const ProductSize& size, const int16_t* a, const int16_t* b, uint32_t* result);
void add_product(const ProductSize& size, const int32_t* a, const int32_t* b, uint64_t* result);
void add_product(const ProductSize& size, const int64_t* a, const int64_t* b, uint64_t* result);

}  // namespace firn::ops
