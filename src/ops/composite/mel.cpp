#include "ops/composite/mel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/build.h"
#include "ops/composite/fourier.h"
#include "ops/composite/spectrogram.h"

namespace firn::ops {
namespace {

double mel_of(double hertz) { return 1127 * std::log1p(hertz / 700); }

double hertz_per_bin(const MelBands& bands, int64_t bins) {
  if (bands.count < 1 || bins < 2 || !(bands.sample_rate > 0) || !(bands.lowest_hertz >= 0) ||
      !(bands.highest_hertz > bands.lowest_hertz)) {
    throw error("bad-attribute", "there cannot be {} mel bands from {} to {} Hz, over {} bins at {} Hz", bands.count,
                bands.lowest_hertz, bands.highest_hertz, bins, bands.sample_rate);
  }
  return bands.sample_rate / 2 / static_cast<double>(bins - 1);
}

}  // namespace

Value mel_bank(Builder& b, const MelBands& bands, int64_t bins, int64_t first_bin) {
  const double bin_hertz = hertz_per_bin(bands, bins);
  const double lowest = mel_of(bands.lowest_hertz);
  const double spacing = (mel_of(bands.highest_hertz) - lowest) / (static_cast<double>(bands.count) + 1);
  Tensor bank(Type{DType::f32, {bands.count, bins}});
  const std::span<float> weights = bank.mutable_data<float>();
  for (int64_t bin = first_bin; bin < bins; ++bin) {
    const double position = (mel_of(static_cast<double>(bin) * bin_hertz) - lowest) / spacing - 1;
    for (int64_t band = 0; band < bands.count; ++band) {
      weights[band * bins + bin] =
          static_cast<float>(std::max(0.0, 1 - std::abs(position - static_cast<double>(band))));
    }
  }
  return b.constant(bank);
}

Value audio_spectrogram(Builder& b, Value samples, int64_t size, int64_t hop, bool squared) {
  if (samples.rank() != 2 || size < 2 || size > samples.size(0)) {
    throw error("bad-shape", "cannot take frames of {} samples from {}", size, to_string(samples.type()))
        .help("the input is samples x channels; give it at least one frame, with --shape");
  }
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  const Spectrogram op{std::max<int64_t>(length, 4), hop,
                       squared ? Spectrogram::Kind::power : Spectrogram::Kind::magnitude};
  const Value spectrum = b.add(op, {transpose(b, samples, {1, 0}), cosine_window(b, size, size, 0.5, 0.5)});
  return slice(b, spectrum, 2, 0, op.bins(), op.length / length);
}

Value mfcc(Builder& b, Value power, const MelBands& bands, int64_t coefficients) {
  const int64_t bins = power.size(-1);
  // The lowest bin is the one after that nearest to the lower edge.
  const int64_t first_bin = saturate_to_int64(1.5 + bands.lowest_hertz / hertz_per_bin(bands, bins));
  if (coefficients < 1 || coefficients > bands.count) {
    throw error("bad-attribute", "{} mel bands do not give {} cepstral coefficients", bands.count, coefficients);
  }
  const Value magnitudes = unary(b, Unary::Kind::sqrt, power);
  const Value energies = dense(b, magnitudes, mel_bank(b, bands, bins, first_bin), {});
  const auto count = static_cast<double>(bands.count);
  Tensor cosines(Type{DType::f32, {coefficients, bands.count}});
  int64_t index = 0;
  for (float& weight : cosines.mutable_data<float>()) {
    const int64_t half_steps = index / bands.count * (2 * (index % bands.count) + 1);
    weight = static_cast<float>(std::sqrt(2 / count) *
                                std::cos(std::numbers::pi * static_cast<double>(half_steps) / (2 * count)));
    ++index;
  }
  return dense(b, unary(b, Unary::Kind::log, clamp(b, energies, 1e-12F, INFINITY)), b.constant(cosines), {});
}

}  // namespace firn::ops
