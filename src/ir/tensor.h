// A typed array of numbers, row-major. Copies share their storage.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace firn {

class Tensor {
 public:
  /// An empty float vector.
  Tensor() : Tensor(Type{DType::f32, {0}}) {}
  /// Filled with stored zeros. Throws if the type is not valid.
  explicit Tensor(Type type);

  /// From little-endian bytes. Throws if their number does not fit the type.
  static Tensor from_bytes(Type type, std::string_view bytes);
  static Tensor from_floats(Shape shape, const std::vector<float>& values);
  /// From stored values, each converted to the type's dtype.
  static Tensor from_ints(Type type, const std::vector<int64_t>& values);
  /// Every element the stored value `value`.
  static Tensor filled(Type type, double value);
  static Tensor scalar(float value) { return from_floats({}, {value}); }

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] DType dtype() const { return type_.dtype; }
  [[nodiscard]] const Shape& shape() const { return type_.shape; }
  [[nodiscard]] const Quant& quant() const { return type_.quant; }
  [[nodiscard]] int64_t rank() const { return type_.rank(); }
  [[nodiscard]] int64_t count() const { return count_; }

  /// The elements; T must be the dtype's storage type.
  template <typename T>
  [[nodiscard]] std::span<const T> data() const {
    check_storage(sizeof(T), std::is_floating_point_v<T>);
    return {reinterpret_cast<const T*>(storage_.get()), static_cast<size_t>(count_)};
  }
  /// The elements, to write to. Storage that is shared is copied first.
  template <typename T>
  std::span<T> mutable_data() {
    check_storage(sizeof(T), std::is_floating_point_v<T>);
    return {reinterpret_cast<T*>(mutable_bytes().data()), static_cast<size_t>(count_)};
  }
  [[nodiscard]] std::string_view bytes() const;
  std::span<char> mutable_bytes();

  /// The stored values, converted. Floats saturate in to_ints(), and NaN gives 0.
  [[nodiscard]] std::vector<int64_t> to_ints() const;
  [[nodiscard]] std::vector<float> to_floats() const;

  /// The same bytes as another type of the same size.
  [[nodiscard]] Tensor viewed_as(Type type) const;
  [[nodiscard]] Tensor reshaped(Shape shape) const { return viewed_as(type_.with_shape(std::move(shape))); }

  /// The same type and the same bytes.
  bool operator==(const Tensor& other) const { return type_ == other.type_ && bytes() == other.bytes(); }

 private:
  void check_storage(size_t size, bool is_float) const;

  Type type_;
  int64_t count_ = 0;
  std::shared_ptr<int64_t[]> storage_;  // words, for alignment
};

/// Truncates toward zero and saturates; NaN gives 0. A plain cast is undefined out of range.
int64_t saturate_to_int64(double value);

}  // namespace firn
