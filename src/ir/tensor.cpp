#include "ir/tensor.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/diagnostics.h"

namespace firn {
namespace {

std::shared_ptr<int64_t[]> zeroed_storage(size_t bytes) {
  return std::shared_ptr<int64_t[]>(new int64_t[(bytes + 7) / 8]());
}

void check_value_count(const Type& type, size_t given) {
  if (static_cast<int64_t>(given) != type.count()) {
    throw error("bad-tensor", "{} needs {} values, but has {}", to_string(type), type.count(), given);
  }
}

}  // namespace

int64_t saturate_to_int64(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

Tensor::Tensor(Type type) : type_(std::move(type)) {
  validate(type_);
  count_ = type_.count();
  storage_ = zeroed_storage(type_.bytes());
}

Tensor Tensor::from_bytes(Type type, std::string_view bytes) {
  if (std::ssize(bytes) != type.bytes()) {
    throw error("bad-tensor", "{} needs {} bytes, but has {}", to_string(type), type.bytes(), bytes.size());
  }
  Tensor tensor(std::move(type));
  std::ranges::copy(bytes, tensor.mutable_bytes().begin());
  if (tensor.dtype() == DType::boolean) {
    for (uint8_t& flag : tensor.mutable_data<uint8_t>()) flag = flag != 0 ? 1 : 0;
  }
  return tensor;
}

Tensor Tensor::from_floats(Shape shape, const std::vector<float>& values) {
  Type type{DType::f32, std::move(shape)};
  check_value_count(type, values.size());
  Tensor tensor(std::move(type));
  std::ranges::copy(values, tensor.mutable_data<float>().begin());
  return tensor;
}

Tensor Tensor::from_ints(Type type, const std::vector<int64_t>& values) {
  check_value_count(type, values.size());
  Tensor tensor(std::move(type));
  const bool boolean = tensor.dtype() == DType::boolean;
  with_storage_type(tensor.dtype(), [&]<typename T>(T) {
    T* out = tensor.mutable_data<T>().data();
    for (const int64_t value : values) *out++ = static_cast<T>(boolean ? int64_t{value != 0} : value);
  });
  return tensor;
}

Tensor Tensor::filled(Type type, double value) {
  Tensor tensor(std::move(type));
  if (tensor.dtype() == DType::boolean) value = value != 0 ? 1 : 0;
  with_storage_type(tensor.dtype(), [&]<typename T>(T) {
    const T element = std::is_floating_point_v<T> ? static_cast<T>(value) : static_cast<T>(saturate_to_int64(value));
    std::ranges::fill(tensor.mutable_data<T>(), element);
  });
  return tensor;
}

std::string_view Tensor::bytes() const {
  return {reinterpret_cast<const char*>(storage_.get()), static_cast<size_t>(count_ * size_of(dtype()))};
}

std::span<char> Tensor::mutable_bytes() {
  const std::string_view before = bytes();
  if (storage_.use_count() > 1) {
    auto own = zeroed_storage(before.size());
    std::ranges::copy(before, reinterpret_cast<char*>(own.get()));
    storage_ = std::move(own);
  }
  return {reinterpret_cast<char*>(storage_.get()), before.size()};
}

std::vector<int64_t> Tensor::to_ints() const {
  if (type_.is_float()) {
    std::vector<int64_t> values;
    for (const float value : data<float>()) values.push_back(saturate_to_int64(value));
    return values;
  }
  return with_storage_type(dtype(),
                           [&]<typename T>(T) { return std::vector<int64_t>(data<T>().begin(), data<T>().end()); });
}

std::vector<float> Tensor::to_floats() const {
  return with_storage_type(dtype(),
                           [&]<typename T>(T) { return std::vector<float>(data<T>().begin(), data<T>().end()); });
}

Tensor Tensor::viewed_as(Type type) const {
  validate(type);
  if (type.bytes() != type_.bytes()) {
    throw error("bad-shape", "{} cannot be viewed as {}", to_string(type_), to_string(type));
  }
  Tensor view = *this;
  view.count_ = type.count();
  view.type_ = std::move(type);
  return view;
}

void Tensor::check_storage(size_t size, bool is_float) const {
  if (static_cast<int64_t>(size) != size_of(dtype()) || is_float != type_.is_float()) {
    throw internal_error("{} was read as another type", to_string(type_));
  }
}

}  // namespace firn
