#include "codegen/drivers/linear_scale.h"

#include <algorithm>

namespace firn::codegen {
namespace {

int64_t ceiling_quotient(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

/// How one channel's output rises with its sum of weights times stored inputs.
class Staircase {
 public:
  Staircase(const Product& layer, int64_t channel)
      : sums_(layer.sum_range(channel)), factor_(layer.multipliers[channel]), low_(layer.low) {
    const int64_t half = int64_t{1} << (-factor_.exponent - 1);
    for (int64_t output = layer.low + 1; output <= layer.high; ++output) {
      // What the first rounding must reach, for the second to give this output. Past 32 bits, nothing does.
      const int64_t rounded = std::min((2 * (output - layer.output_zero) - 1) * half, int64_t{1} << 31);
      const int64_t sum = ceiling_quotient((2 * rounded - 1) << 30, factor_.mantissa) - layer.biases[channel];
      starts_.push_back(std::clamp(sum, sums_.least, sums_.most + 1));
    }
  }

  /// Any mantissa serves a channel with no weights.
  [[nodiscard]] bool is_flat() const { return sums_.least == sums_.most; }
  /// The greatest shift at which its mantissa fits.
  [[nodiscard]] int64_t most_shift(int scale_bits) const { return scale_bits - factor_.exponent - 1; }

  /// Tries mantissas ever further from TFLM's.
  [[nodiscard]] std::optional<LinearScale::Channel> fit(int scale_bits, int shift, int64_t addend, int tries) const {
    const int64_t exact =
        is_flat() ? 1 << 30 : int64_t{factor_.mantissa} >> std::min<int64_t>(most_shift(scale_bits) - shift, 31);
    for (int i = 0; i < tries; ++i) {
      const int64_t mantissa = exact + (i % 2 == 0 ? -i / 2 : (i + 1) / 2);
      if (mantissa <= 0 || mantissa > INT32_MAX) continue;
      if (const std::optional<int64_t> bias = bias_for(scale_bits, shift, mantissa, addend)) {
        return LinearScale::Channel{mantissa, *bias, addend};
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<int64_t> bias_for(int scale_bits, int shift, int64_t mantissa, int64_t addend) const {
    constexpr size_t kStride = 37;  // a wrong slope shows soonest in steps that are far apart
    const int64_t scale = int64_t{1} << scale_bits;
    int64_t least = std::max<int64_t>(INT32_MIN, INT32_MIN - sums_.least * scale);
    int64_t most = std::min<int64_t>(INT32_MAX, INT32_MAX - sums_.most * scale);
    for (size_t first = 0; first < kStride; ++first) {
      for (size_t step = first; step < starts_.size() && least <= most; step += kStride) {
        const int64_t high_word = (low_ + 1 + static_cast<int64_t>(step)) * (int64_t{1} << shift) - addend;
        const int64_t reaches = ceiling_quotient(high_word * (int64_t{1} << 32), mantissa);
        if (starts_[step] <= sums_.most) least = std::max(least, reaches - starts_[step] * scale);
        if (starts_[step] > sums_.least) most = std::min(most, reaches - 1 - (starts_[step] - 1) * scale);
      }
    }
    return least <= most ? std::optional(least) : std::nullopt;
  }

  Product::Range sums_;
  ops::Multiplier factor_;
  int64_t low_;
  std::vector<int64_t> starts_;  // the least sum that gives each output after `low_`, or the end of the sums
};

std::vector<Staircase> staircases(const Product& layer) {
  std::vector<Staircase> all;
  if (layer.output != DType::i8 || layer.wide || layer.form == Product::Form::matrices || layer.keeps_negatives() ||
      !layer.shifts_right() || !layer.sums_fit(32, true)) {
    return all;
  }
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) all.emplace_back(layer, channel);
  return all;
}

int common_shift(const std::vector<Staircase>& channels, int scale_bits) {
  constexpr int64_t kMostShift = 18;  // leaves the high word room for the addend
  int64_t shift = kMostShift;
  for (const Staircase& channel : channels) {
    if (!channel.is_flat()) shift = std::min(shift, channel.most_shift(scale_bits));
  }
  return static_cast<int>(shift);
}

/// `hardest` is the channel that failed last, which is tried first.
std::optional<LinearScale> fit_all(const std::vector<Staircase>& channels, int scale_bits, int shift, int64_t addend,
                                   size_t& hardest) {
  constexpr int kMantissas = 48;
  LinearScale scale{shift, std::vector<LinearScale::Channel>(channels.size())};
  for (size_t done = 0; done < channels.size(); ++done, hardest = (hardest + 1) % channels.size()) {
    const std::optional<LinearScale::Channel> fitted = channels[hardest].fit(scale_bits, shift, addend, kMantissas);
    if (!fitted) return std::nullopt;
    scale.channels[hardest] = *fitted;
  }
  return scale;
}

}  // namespace

std::optional<LinearScale> LinearScale::with_one_addend(const Product& layer, int scale_bits) {
  constexpr int64_t kAddends = 24;
  const std::vector<Staircase> channels = staircases(layer);
  if (channels.empty()) return std::nullopt;
  // The shift is part of the code, which layers share more often if it is a round number.
  const int most = common_shift(channels, scale_bits);
  size_t hardest = 0;
  for (const int shift : {most / 3 * 3, most}) {
    // The further the addend puts the steps from zero, the more each mantissa moves them against the bias's grid.
    for (int64_t i = kAddends; i >= 0; --i) {
      if (auto scale = fit_all(channels, scale_bits, shift, i * ((64 << shift) + 1), hardest)) return scale;
    }
  }
  return std::nullopt;
}

std::optional<LinearScale> LinearScale::with_weight_in_addend(const Product& layer, int64_t index) {
  constexpr int64_t kAddends = 256;
  constexpr int kMantissas = 32;
  const std::vector<Staircase> channels = staircases(layer);
  if (channels.empty()) return std::nullopt;
  LinearScale scale{common_shift(channels, 0)};
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    std::optional<Channel> fitted;
    for (int64_t i = 1; i <= kAddends && !fitted; ++i) {
      const int64_t addend = (i % 2 == 0 ? i / 2 : -i / 2) * 0x10000 + layer.weight(channel, index);
      fitted = channels[channel].fit(0, scale.shift, addend, kMantissas);
    }
    if (!fitted) return std::nullopt;
    scale.channels.push_back(*fitted);
  }
  return scale;
}

}  // namespace firn::codegen
