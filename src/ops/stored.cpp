#include "ops/stored.h"

#include <algorithm>
#include <cmath>

#include "ops/activation.h"

namespace firn::ops {

int64_t stored_value(float real, const Type& type) {
  if (type.dtype == DType::boolean) return real != 0 ? 1 : 0;
  const auto [least, most] = range_of(type.dtype);
  double value = real;
  if (type.is_quantized()) {
    value = (std::isnan(real) ? 0.0 : double{std::round(real / type.quant.scale())}) + type.quant.zero_point();
  }
  return std::clamp(saturate_to_int64(value), least, most);
}

std::vector<int32_t> stored_values(const Tensor& tensor, int32_t offset) {
  std::vector<int32_t> values(tensor.count());
  with_storage_type(tensor.dtype(), [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      std::ranges::transform(tensor.data<T>(), values.begin(), [offset](T value) {
        return static_cast<int32_t>(static_cast<uint32_t>(value) - static_cast<uint32_t>(offset));
      });
    }
  });
  return values;
}

void store_clamped(std::span<const int32_t> values, int32_t offset, std::pair<int32_t, int32_t> bounds,
                   Tensor& output) {
  with_storage_type(output.dtype(), [&]<typename T>(T) {
    std::ranges::transform(values, output.mutable_data<T>().begin(), [=](int32_t value) {
      return static_cast<T>(std::clamp<int64_t>(int64_t{value} + offset, bounds.first, bounds.second));
    });
  });
}

void store_centred(std::span<const int32_t> values, Tensor& output) {
  store_clamped(values, output.quant().zero_point(), stored_bounds(Activation::none, output.type()), output);
}

}  // namespace firn::ops
