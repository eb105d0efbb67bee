#include "quantize/noise.h"

#include <cmath>

namespace firn::quantize {

std::vector<float> real_values(const Tensor& tensor) {
  std::vector<float> values = tensor.to_floats();
  if (!tensor.type().is_quantized()) return values;
  const float scale = tensor.quant().scale();
  const auto zero = static_cast<float>(tensor.quant().zero_point());
  for (float& value : values) value = (value - zero) * scale;
  return values;
}

Noise Noise::between(const Tensor& exact, const Tensor& approximate, Interval needed) {
  const std::vector<float> wanted = real_values(exact);
  const std::vector<float> got = real_values(approximate);
  Noise noise;
  const float* other = got.data();
  for (const float value : wanted) {
    const double x = needed.clamp(value);
    const double difference = x - needed.clamp(*other++);
    if (!(std::abs(x) < kHuge)) continue;
    noise.signal += x * x;
    noise.error += difference * difference;
  }
  return noise;
}

Noise& Noise::operator+=(const Noise& other) {
  signal += other.signal;
  error += other.error;
  return *this;
}

double Noise::sqnr_db() const {
  constexpr double kLimit = 150;
  if (error == 0) return kLimit;
  return std::isfinite(error) ? std::clamp(10 * std::log10(signal / error), -kLimit, kLimit) : -kLimit;
}

}  // namespace firn::quantize
