// An array in a file, of which any part can be read without holding the rest.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "support/mapped_file.h"

namespace firn::data {

/// How a number is stored, in NumPy's terms.
struct Encoding {
  char kind = 'f';  // f, i, u or b
  int64_t size = 4;
  bool big_endian = false;
};

struct Array {
  std::string name;  // of the file, for messages
  std::shared_ptr<const MappedFile> file;
  size_t offset = 0;
  Encoding encoding;
  Shape shape;
  Shape strides;  // in elements

  /// The part at `index` along `axis`, without that axis.
  [[nodiscard]] Array slice(size_t axis, int64_t index) const;
  /// All elements in row-major order: float32 if they are floats, else int64.
  [[nodiscard]] Tensor read() const;
};

/// Opens a .npy file; messages call it `name`.
Array open_npy(const Path& path, const std::string& name);

struct NamedArray {
  std::string key;
  Array array;
};

/// The arrays of a .npz file, in the file's order.
std::vector<NamedArray> open_npz(const Path& path);

}  // namespace firn::data
