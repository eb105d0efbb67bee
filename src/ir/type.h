// The static type of a tensor: element type, shape and quantization.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace firn {

/// u32 and u64 are for TFLM's Signal operators. Otherwise they are only reshaped and cast.
enum class DType : uint8_t { f32, i8, u8, i16, i32, i64, boolean, u32, u64 };

/// As NumPy spells it: "float32", "int8", "bool".
std::string_view to_string(DType dtype);
int64_t size_of(DType dtype);
/// The least and the greatest value of an integer or boolean type.
std::pair<int64_t, int64_t> range_of(DType dtype);

/// Calls `work` with a zero of the C++ type that stores `dtype`. Booleans are stored as uint8_t, 0 or 1.
template <typename Work>
decltype(auto) with_storage_type(DType dtype, Work&& work) {
  switch (dtype) {
    case DType::f32:
      return work(float{});
    case DType::i8:
      return work(int8_t{});
    case DType::i16:
      return work(int16_t{});
    case DType::i32:
      return work(int32_t{});
    case DType::i64:
      return work(int64_t{});
    case DType::u32:
      return work(uint32_t{});
    case DType::u64:
      return work(uint64_t{});
    default:
      return work(uint8_t{});
  }
}

using Shape = std::vector<int64_t>;
using Axes = std::vector<int64_t>;

/// The product of the sizes. Throws if one is negative or the tensor would be beyond the limits.
int64_t element_count(const Shape& shape);
/// Row-major strides, in elements.
Shape strides_of(const Shape& shape);
/// NumPy's rule. Throws if the shapes do not broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// `axis` in [0, rank), counted from the end if negative. Throws if it is out of range.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// "1x28x28x3", or "scalar".
std::string to_string(const Shape& shape);

/// real = scale * (stored - zero_point), with one pair for the whole tensor or one for each index along `axis`.
struct Quant {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;  // as many as scales
  int64_t axis = 0;                  // 0 unless per_axis()
  int bits = 0;                      // that the values need, if fewer than their type has: 4 for int4 weights

  static Quant uniform(float scale, int32_t zero_point) { return {{scale}, {zero_point}}; }

  [[nodiscard]] bool empty() const { return scales.empty(); }
  [[nodiscard]] bool per_axis() const { return scales.size() > 1; }
  [[nodiscard]] float scale(int64_t index = 0) const { return scales.at(per_axis() ? index : 0); }
  [[nodiscard]] int32_t zero_point(int64_t index = 0) const { return zero_points.at(per_axis() ? index : 0); }
  bool operator==(const Quant&) const = default;
};

/// A type without its shape.
struct Element {
  DType dtype = DType::f32;
  Quant quant;

  bool operator==(const Element&) const = default;
};

struct Type {
  DType dtype = DType::f32;
  Shape shape;
  /// On an integer type, what the integers mean. A float32 constant may have one too: the integer grid that its
  /// values came from (QDQ or fake-quantized weights), which lets the quantizer restore them exactly.
  Quant quant;

  [[nodiscard]] int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  [[nodiscard]] int64_t count() const { return element_count(shape); }
  [[nodiscard]] int64_t bytes() const { return count() * size_of(dtype); }
  [[nodiscard]] bool is_float() const { return dtype == DType::f32; }
  [[nodiscard]] bool is_quantized() const { return !is_float() && !quant.empty(); }
  /// Without a float constant's grid.
  [[nodiscard]] Element element() const { return {dtype, is_float() ? Quant{} : quant}; }
  [[nodiscard]] Type with_shape(Shape other) const { return {dtype, std::move(other), quant}; }
  [[nodiscard]] Type with_element(Element other) const { return {other.dtype, shape, std::move(other.quant)}; }
  bool operator==(const Type&) const = default;
};

/// Throws unless the shape is within the limits and the quantization is usable.
void validate(const Type& type);

/// "int8 (scale 0.5, zero point -3)".
std::string to_string(const Element& element);
/// "int8[1x49x10] (scale 0.5, zero point -3)".
std::string to_string(const Type& type);

}  // namespace firn
