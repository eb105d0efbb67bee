#include "data/array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/diagnostics.h"
#include "support/float16.h"

namespace firn::data {
namespace {

uint64_t load_bits(const char* bytes, const Encoding& encoding) {
  uint64_t bits = 0;
  for (int64_t i = 0; i < encoding.size; ++i) {
    bits = bits << 8 | static_cast<uint8_t>(bytes[encoding.big_endian ? i : encoding.size - 1 - i]);
  }
  return bits;
}

float decode_float(uint64_t bits, int64_t size) {
  if (size == 2) return from_float16(static_cast<uint16_t>(bits));
  if (size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return static_cast<float>(std::bit_cast<double>(bits));
}

int64_t decode_integer(uint64_t bits, const Array& array) {
  const int64_t unused = 64 - 8 * array.encoding.size;
  if (array.encoding.kind == 'i') return static_cast<int64_t>(bits << unused) >> unused;
  if (array.encoding.kind == 'b') return bits != 0 ? 1 : 0;
  if (static_cast<int64_t>(bits) < 0) {
    throw error("bad-data", "the value {} is beyond int64", bits).in(array.name).help("save the array as floats");
  }
  return static_cast<int64_t>(bits);
}

/// Calls `use` with the bits of each element, in row-major order.
template <typename Use>
void for_each_element(const Array& array, int64_t count, const Use& use) {
  const char* first = array.file->bytes().data() + array.offset;
  Shape index(array.shape.size());
  int64_t position = 0;
  for (int64_t i = 0; i < count; ++i) {
    use(load_bits(first + position * array.encoding.size, array.encoding));
    for (size_t axis = index.size(); axis-- > 0;) {
      position += array.strides[axis];
      if (++index[axis] < array.shape[axis]) break;
      position -= array.strides[axis] * array.shape[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace

Array Array::slice(size_t axis, int64_t index) const {
  Array part = *this;
  part.offset += index * strides[axis] * encoding.size;
  part.shape.erase(part.shape.begin() + static_cast<ptrdiff_t>(axis));
  part.strides.erase(part.strides.begin() + static_cast<ptrdiff_t>(axis));
  return part;
}

Tensor Array::read() const {
  Tensor tensor(Type{encoding.kind == 'f' ? DType::f32 : DType::i64, shape});
  if (tensor.type().is_float()) {
    float* out = tensor.mutable_data<float>().data();
    if (encoding.size == 4 && !encoding.big_endian && strides == strides_of(shape)) {
      std::ranges::copy(file->bytes().substr(offset, tensor.bytes().size()), tensor.mutable_bytes().begin());
    } else {
      for_each_element(*this, tensor.count(), [&](uint64_t bits) { *out++ = decode_float(bits, encoding.size); });
    }
  } else {
    int64_t* out = tensor.mutable_data<int64_t>().data();
    for_each_element(*this, tensor.count(), [&](uint64_t bits) { *out++ = decode_integer(bits, *this); });
  }
  return tensor;
}

}  // namespace firn::data
