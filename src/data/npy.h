// NumPy's .npy files.
#pragma once

#include <string>

#include "ir/tensor.h"
#include "support/file.h"

namespace firn::data {

/// An array of any real type, byte order and memory order. All floats become float32, and unsigned types that the
/// IR lacks become the next wider signed one.
Tensor read_npy(const Path& path);

/// The bytes of a .npy file that holds the stored values of `tensor`.
std::string to_npy(const Tensor& tensor);

/// What precedes the elements in such a file.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace firn::data
