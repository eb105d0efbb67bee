// The tables that codegen/portable/generic/walk.c.h reads, and the sizes that generic kernels work in.
#pragma once

#include "ops/strides.h"

namespace firn::codegen {

struct Walk {
  std::vector<int64_t> table;  // a row's length, the rows of an item, and the loops around a row
  int64_t depth = 0;           // the number of those loops
  Shape steps;                 // each tensor's, along a row

  [[nodiscard]] int64_t length() const { return table[0]; }
  [[nodiscard]] int64_t rows() const { return table[1]; }
};

/// The innermost loop of `item` is the row. Around it all runs an endless loop with `item_strides`.
Walk make_walk(const ops::LoopNest& item, const Shape& item_strides);

/// `nest` with one more loop inside, of `length` turns and steps of 1.
ops::LoopNest with_row(ops::LoopNest nest, int64_t length);

/// The product of the sizes before `axis`.
int64_t count_before(const Shape& shape, int64_t axis);

}  // namespace firn::codegen
