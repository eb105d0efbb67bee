#include "ops/detail/layer.h"

#include "ops/stored.h"

namespace firn::ops {
namespace {

template <typename Sum, typename Rescale>
void rescale_sums(std::span<const Sum> sums, const Tensor& bias, const std::vector<Multiplier>& multipliers,
                  Activation activation, Tensor& output, Rescale scale) {
  const std::vector<int64_t> offsets = bias.to_ints();
  std::vector<int32_t> values(sums.size());
  for (size_t start = 0; start < sums.size(); start += offsets.size()) {
    for (size_t channel = 0; channel < offsets.size(); ++channel) {
      values[start + channel] = scale(sums[start + channel] + static_cast<Sum>(offsets[channel]), multipliers[channel]);
    }
  }
  store_clamped(values, output.quant().zero_point(), stored_bounds(activation, output.type()), output);
}

int32_t rescale_narrow_sum(uint64_t sum, Multiplier m) { return rescale(static_cast<int32_t>(sum), m); }

}  // namespace

void add_float_bias(const Tensor& bias, Tensor& output) {
  const float* offsets = bias.data<float>().data();
  float* values = output.mutable_data<float>().data();
  for (int64_t start = 0; start < output.count(); start += bias.count()) {
    for (int64_t channel = 0; channel < bias.count(); ++channel) values[start + channel] += offsets[channel];
  }
}

void finish_layer(std::span<const uint32_t> sums, const Tensor& bias, const std::vector<Multiplier>& multipliers,
                  Activation activation, Tensor& output) {
  rescale_sums(sums, bias, multipliers, activation, output,
               [](uint32_t sum, Multiplier m) { return rescale_narrow_sum(sum, m); });
}

void finish_layer(std::span<const uint64_t> sums, const Tensor& bias, const std::vector<Multiplier>& multipliers,
                  Activation activation, Tensor& output) {
  // TFLM accumulates in the type of the bias.
  const bool wide = bias.dtype() == DType::i64;
  rescale_sums(sums, bias, multipliers, activation, output, [wide](uint64_t sum, Multiplier m) {
    return wide ? rescale_wide(static_cast<int64_t>(sum), m) : rescale_narrow_sum(sum, m);
  });
}

}  // namespace firn::ops
