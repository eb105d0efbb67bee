// Defines a spectrogram in fixed point, bit for bit. codegen/portable/fft gives the same on every processor.
//
// A frame is scaled so that its loudest sample fills 32 bits. Powers and their sums over a band are exact. Only then
// does a value become a float, and no two float operations follow each other that a compiler could fuse.
#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "ops/composite/spectrogram.h"
#include "ops/composite/spectrogram_tables.h"

namespace firn::ops {
namespace {

int64_t high_word(int64_t x, int64_t y) { return x * y >> 32; }

/// `factor` is a fraction of 2^31.
int64_t times_fraction(int64_t x, int64_t factor) { return 2 * high_word(x, factor); }

struct FixedComplex {
  int64_t re = 0;
  int64_t im = 0;

  FixedComplex operator+(FixedComplex other) const { return {re + other.re, im + other.im}; }
  FixedComplex operator-(FixedComplex other) const { return {re - other.re, im - other.im}; }
  [[nodiscard]] FixedComplex conjugate() const { return {re, -im}; }
  [[nodiscard]] FixedComplex times_minus_i() const { return {im, -re}; }
};

class FixedTransform {
 public:
  explicit FixedTransform(int64_t length) : plan_(length), cosines_(fixed_cosines(plan_).integers) {
    for (int64_t k = 0; k <= plan_.points; ++k) places_.push_back(plan_.place_of(k % plan_.points));
  }

  /// Twice the lower half of the transform of `frame`, which is filled up with zeros.
  [[nodiscard]] std::vector<FixedComplex> of(const std::vector<int64_t>& frame) const {
    const int64_t points = plan_.points;
    std::vector<FixedComplex> z(points);
    for (size_t i = 0; i < frame.size(); ++i) (i % 2 == 0 ? z[i / 2].re : z[i / 2].im) = frame[i];
    int64_t span = points;
    for (const int64_t radix : plan_.radices) {
      span /= radix;
      for (int64_t block = 0; block < points; block += radix * span) {
        for (int64_t i = 0; i < span; ++i) butterfly(&z[block + i], radix, span, 2 * points / (radix * span) * i);
      }
    }
    std::vector<FixedComplex> bins(points + 1);
    for (int64_t k = 0; k <= points / 2; ++k) {
      const FixedComplex own = z[places_[k]];
      const FixedComplex mirrored = z[places_[points - k]].conjugate();
      const FixedComplex odd = turned((own - mirrored).times_minus_i(), k);
      bins[k] = own + mirrored + odd;
      bins[points - k] = (own + mirrored - odd).conjugate();
    }
    return bins;
  }

 private:
  // Angles are in units of pi / points.
  [[nodiscard]] int64_t cosine(int64_t angle) const { return cosines_[std::min(angle, 2 * plan_.points - angle)]; }
  [[nodiscard]] int64_t sine(int64_t angle) const { return cosine(std::abs(angle - plan_.points / 2)); }

  [[nodiscard]] FixedComplex turned(FixedComplex x, int64_t angle) const {
    return {times_fraction(x.re, cosine(angle)) + times_fraction(x.im, sine(angle)),
            times_fraction(x.im, cosine(angle)) - times_fraction(x.re, sine(angle))};
  }

  void butterfly(FixedComplex* z, int64_t radix, int64_t span, int64_t angle) const {
    if (radix == 2) {
      std::tie(z[0], z[span]) = std::pair(z[0] + z[span], z[0] - z[span]);
    } else if (radix == 4) {
      const FixedComplex even = z[0] + z[2 * span];
      const FixedComplex rest = z[0] - z[2 * span];
      const FixedComplex odd = z[span] + z[3 * span];
      const FixedComplex cross = (z[span] - z[3 * span]).times_minus_i();
      z[0] = even + odd, z[span] = rest + cross, z[2 * span] = even - odd, z[3 * span] = rest - cross;
    } else {
      odd_butterfly(z, radix, span);
    }
    if (angle == 0 && radix % 2 == 0) return;
    for (int64_t k = 1; k < radix; ++k) z[k * span] = turned(z[k * span], k * angle);
  }

  void odd_butterfly(FixedComplex* z, int64_t radix, int64_t span) const {
    std::vector<FixedComplex> x;
    for (int64_t q = 0; q < radix; ++q) x.push_back(z[q * span]);
    for (int64_t k = 1; 2 * k < radix; ++k) {
      FixedComplex along = x[0];
      FixedComplex across;
      for (int64_t q = 1; 2 * q < radix; ++q) {
        const int64_t angle = k * q % radix * (2 * plan_.points / radix);
        const FixedComplex sum = x[q] + x[radix - q];
        const FixedComplex gap = x[q] - x[radix - q];
        along = along + FixedComplex{times_fraction(sum.re, cosine(angle)), times_fraction(sum.im, cosine(angle))};
        across = across + FixedComplex{times_fraction(gap.im, sine(angle)), -times_fraction(gap.re, sine(angle))};
      }
      z[0] = z[0] + x[k] + x[radix - k];
      z[k * span] = along + across;
      z[(radix - k) * span] = along - across;
    }
  }

  FftPlan plan_;
  std::vector<int64_t> cosines_;
  std::vector<int64_t> places_;
};

/// The samples as fractions of 2^31, times a power of two. Anything that is not finite counts as 2^128 or a little
/// more.
FixedTable at_full_scale(std::span<const float> samples, bool are_integers) {
  FixedTable scaled;
  if (are_integers) {
    uint32_t loudest = 1;
    for (const float sample : samples) loudest |= static_cast<uint32_t>(sample < 0 ? -sample - 1 : sample);
    scaled.exponent = 1 - std::countl_zero(loudest);
    for (const float sample : samples) scaled.integers.push_back(static_cast<int64_t>(sample) << -scaled.exponent);
    return scaled;
  }
  const auto field = [](float x) { return static_cast<int32_t>(std::bit_cast<uint32_t>(x) >> 23 & 0xFF); };
  const int32_t top = field(std::ranges::max(samples, {}, field));
  scaled.exponent = top - 157;
  for (const float sample : samples) {
    const int64_t mantissa = field(sample) == 0 ? 0 : (std::bit_cast<uint32_t>(sample) << 8 | 0x80000000U) >> 1;
    const int64_t size = mantissa >> std::min(top - field(sample), 31);
    scaled.integers.push_back(std::signbit(sample) ? -size : size);
  }
  return scaled;
}

/// mantissa * 2^exponent, cut off to a float's 24 bits, and to 0 below the normal floats.
float float_of_fixed(uint64_t mantissa, int32_t exponent) {
  const int32_t dropped = std::max(40 - std::countl_zero(mantissa), 0);
  const double value = std::ldexp(static_cast<double>(mantissa >> dropped), exponent + dropped);
  return value < 0x1p-126 ? 0 : value >= 0x1p128 ? INFINITY : static_cast<float>(value);
}

float float_of_signed(int64_t x, int32_t exponent) {
  const float size = float_of_fixed(std::abs(x), exponent);
  return x < 0 ? -size : size;
}

/// Within 6e-5 of itself, by a polynomial for sqrt(1 + t) in fractions of 2^16.
uint64_t fixed_root(uint64_t power) {
  if (power == 0) return 0;
  const int32_t top = 63 - std::countl_zero(power);
  const auto t = static_cast<int64_t>(power << (63 - top) << 1 >> 49);
  int64_t root = 0;
  for (const int64_t coefficient : {-735, 3057, -7926, 32750, 65536}) root = coefficient + (root * t >> 15);
  if (top % 2 == 1) root += root * 27146 >> 16;  // times the root of 2
  return root << 14 >> (30 - top / 2);
}

/// Within 3e-5, by a polynomial for ln(1 + t) in fractions of 2^31. A float holds the result's 24 bits exactly.
float fixed_logarithm(float x) {
  if (x == 0) return -INFINITY;
  const auto bits = std::bit_cast<uint32_t>(x);
  const int64_t t = bits << 9 >> 1;
  int64_t series = 0;
  for (const int64_t coefficient : {67378712, -288044524, 618095406, -1055159643, 2146270108}) {
    series = times_fraction(series + coefficient, t);
  }
  constexpr int64_t kLn2 = 11629080;  // in fractions of 2^24
  return static_cast<float>(((int64_t{bits >> 23} - 127) * kLn2 + (series >> 7) + 128) >> 8) / 65536;
}

float fixed_band(const uint64_t* energies, const FixedTable& weights, int32_t exponent) {
  uint64_t high = 0;
  uint64_t low = 0;
  for (const int64_t weight : weights.integers) {
    high += (*energies >> 32) * weight;
    low += (*energies++ & UINT32_MAX) * weight;
  }
  high += low >> 32;
  exponent += weights.exponent;
  return high >> 32 != 0 ? float_of_fixed(high, exponent + 32)
                         : float_of_fixed(high << 32 | (low & UINT32_MAX), exponent);
}

Tensor rounded_to_grid(const std::vector<float>& values, const Type& type) {
  const auto [least, most] = range_of(type.dtype);
  const float half_steps = 2 / type.quant.scale();
  std::vector<int64_t> integers;
  for (const float value : values) {
    const int64_t halves = std::clamp<int64_t>(saturate_to_int64(value * half_steps), -(1 << 20), 1 << 20);
    integers.push_back(std::clamp((halves + (halves < 0 ? -1 : 1)) / 2 + type.quant.zero_point(), least, most));
  }
  return Tensor::from_ints(type, integers);
}

}  // namespace

void Spectrogram::evaluate_in_fixed_point(Tensors inputs, Tensor& output) const {
  const std::vector<float> signal = inputs[0].to_floats();
  const FixedTable window = fixed_window(scaled_window(inputs[0].type(), inputs[1]));
  std::vector<std::pair<int64_t, FixedTable>> bands;
  for (const Band& band : inputs.size() == 3 ? bands_of(inputs[2]) : std::vector<Band>()) {
    bands.emplace_back(band.first, band.fixed_weights());
  }
  const FixedTransform transform(length);
  const int64_t frame_count = output.shape()[1];
  std::vector<float> results;
  for (int64_t row = 0; row < output.shape()[0] * frame_count; ++row) {
    const float* samples = &signal[row / frame_count * inputs[0].shape()[1] + row % frame_count * hop];
    FixedTable frame = at_full_scale({samples, window.integers.size()}, !inputs[0].type().is_float());
    std::ranges::transform(frame.integers, window.integers, frame.integers.begin(), high_word);
    const int32_t exponent = (frame.exponent + window.exponent + 32) * (kind == Kind::power ? 2 : 1);
    std::vector<uint64_t> energies;
    for (const auto [re, im] : transform.of(frame.integers)) {
      const uint64_t power = re * re + im * im;
      energies.push_back(kind == Kind::magnitude ? fixed_root(power) : power);
      if (kind == Kind::complex) {
        results.insert(results.end(), {float_of_signed(re, exponent), float_of_signed(im, exponent)});
      } else if (inputs.size() == 2) {
        results.push_back(float_of_fixed(energies.back(), exponent));
      }
    }
    for (const auto& [first, weights] : bands) results.push_back(fixed_band(&energies[first], weights, exponent));
  }
  if (logarithm) {
    for (float& value : results) value = fixed_logarithm(std::max(value + logarithm->offset, logarithm->floor));
  }
  output = result == Element{} ? Tensor::from_floats(output.shape(), results) : rounded_to_grid(results, output.type());
}

}  // namespace firn::ops
