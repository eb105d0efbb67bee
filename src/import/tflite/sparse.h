// Where the stored values of a sparse tensor belong.
#pragma once

#include "formats/tflite/model.h"

namespace firn::tflite {

/// For each stored value, its row-major position in a tensor of `shape`. Throws if the layout is inconsistent.
std::vector<int64_t> sparse_positions(const Sparsity& sparsity, const Shape& shape);

}  // namespace firn::tflite
