#include "ops/quantized/fixed_math.h"

#include <array>
#include <bit>
#include <cmath>

#include "ops/detail/wrapping.h"
#include "ops/float_math.h"

namespace firn::ops {
namespace {

constexpr int32_t kOneQ0 = std::numeric_limits<int32_t>::max();
constexpr int32_t kOneQ2 = 1 << 29;
constexpr int32_t kRootOfHalf = 1518500250;

int32_t times(int32_t a, int32_t b) { return doubling_high_product(a, b); }

int32_t saturating_shift_left(int32_t x, int shift) {
  return static_cast<int32_t>(std::clamp<int64_t>(int64_t{x} * (int64_t{1} << shift), INT32_MIN, INT32_MAX));
}

/// For a positive sum.
int32_t midpoint_up(int32_t a, int32_t b) { return static_cast<int32_t>((int64_t{a} + b + 1) / 2); }

int leading_zeros(int32_t x) { return std::countl_zero(static_cast<uint32_t>(x)); }

/// e^x for x in [-1/4, 0), by four terms of the series around -1/8.
int32_t exp_of_small(int32_t x) {
  constexpr int32_t kAtCentre = 1895147668;
  constexpr int32_t kThird = 715827883;
  const int32_t d = x + (1 << 28);
  const int32_t square = times(d, d);
  const int32_t high_terms = times(rounding_shift_right(times(square, square), 2) + times(square, d), kThird);
  return wrapping_add(kAtCentre, times(kAtCentre, d + rounding_shift_right(high_terms + square, 1)));
}

/// 2 / (1 + x) in Q2 for x in [0, 1], by three Newton steps from 48/17 - 32/17 * (1 + x) / 2.
int32_t two_over_one_plus(int32_t x) {
  const int32_t half = midpoint_up(x, kOneQ0);
  int32_t estimate = 1515870810 + times(half, -1010580540);
  for (int step = 0; step < 3; ++step) {
    estimate += saturating_shift_left(times(estimate, kOneQ2 - times(half, estimate)), 2);
  }
  return estimate;
}

int32_t one_over_one_plus(int32_t x) { return saturating_shift_left(two_over_one_plus(x), 1); }

using InterpolationTable = std::array<int16_t, 513>;

/// Each sample is moved by half of the error that interpolation makes in the middle of its segment. The arithmetic is
/// in float, and the scales are inexact, as in TFLM.
InterpolationTable sample_function(float (*function)(float), float width, int32_t zero_point) {
  const float input_scale = width / 65535;
  const float first = input_scale * static_cast<float>(INT16_MIN - zero_point);
  const float last = input_scale * static_cast<float>(INT16_MAX - zero_point);
  const float step = (last - first) / 512;
  constexpr float kOutputScale = 2.0F / 65535;
  constexpr float kUnits = 65536 / (kOutputScale * INT16_MAX - kOutputScale * INT16_MIN);
  const auto at = [&](float x) { return function(x) * kUnits; };
  const auto entry = [](float value) { return static_cast<int16_t>(std::clamp<float>(value, INT16_MIN, INT16_MAX)); };
  InterpolationTable table{};
  for (int i = 0; i < 512; ++i) {
    const float x = first + static_cast<float>(i) * step;
    const float sample = std::round(at(x));
    const float interpolated = std::round((at(first + static_cast<float>(i + 1) * step) + sample) / 2);
    table[i] = entry(sample - std::round((interpolated - std::round(at(x + step / 2))) / 2));
  }
  table.back() = entry(std::round(at(last)));
  return table;
}

}  // namespace

int32_t fixed_exp(int32_t x, int integer_bits) {
  if (x == 0) return kOneQ0;
  // e^-1/4, e^-1/2, e^-1 and so on: one factor for each bit of the whole quarters in -x.
  constexpr int32_t kFactors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  const int quarter_bit = 29 - integer_bits;
  const int32_t fraction = (x & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
  const int32_t quarters = wrapping_sub(fraction, x) >> quarter_bit;
  int32_t result = exp_of_small(saturating_shift_left(fraction, integer_bits));
  for (int bit = 0; bit < integer_bits + 2; ++bit) {
    if ((quarters >> bit & 1) != 0) result = times(result, kFactors[bit]);
  }
  return result;
}

int32_t fixed_sigmoid(int32_t x) {
  if (x == 0) return 1 << 30;
  const int32_t upper = one_over_one_plus(fixed_exp(x > 0 ? -x : x, 4));
  return x > 0 ? upper : kOneQ0 - upper;
}

int32_t fixed_tanh(int32_t x) {
  if (x == 0) return 0;
  // Reading Q4 as Q5 doubles it.
  const int32_t size = saturating_shift_left(two_over_one_plus(fixed_exp(x > 0 ? -x : x, 5)) - kOneQ2, 2);
  return x > 0 ? size : -size;
}

int32_t fixed_log(int32_t x) {
  constexpr int32_t kLogOfTwo = 1488522236;
  constexpr int32_t kFourthRootOfHalf = 1805811301;
  constexpr int32_t kOneQ6 = 1 << 25;
  // x = 2^power * r / 2^(-1/4), where power is an odd number of quarters and r lies in [sqrt(1/2), 1).
  const int zeros = leading_zeros(x);
  const int spare = leading_zeros(times(x, kRootOfHalf)) - 1;
  const int32_t r = std::min(saturating_shift_left(times(saturating_shift_left(x, zeros - 1), kRootOfHalf), 1),
                             saturating_shift_left(x, spare));
  const int32_t power = std::max((12 - zeros) * kOneQ6 + kOneQ6 / 4, (12 - spare) * kOneQ6 - kOneQ6 / 4);
  // A rational approximation of the logarithm around 2^(-1/4).
  const int32_t q = 2 * (r - kFourthRootOfHalf);
  const int32_t square = times(q, q);
  const int32_t numerator = times(q, r) + times(times(q, square), 117049297);
  const int32_t denominator_less_one =
      times(midpoint_up(r, kFourthRootOfHalf), 1057819769 + q + times(127690142, square)) + times(638450708, q);
  const int32_t rest = times(rounding_shift_right(numerator, 6), one_over_one_plus(denominator_less_one));
  return saturating_shift_left(times(power, kLogOfTwo) + rest, 1);
}

Multiplier fixed_reciprocal(uint32_t x, int integer_bits) {
  const int zeros = std::countl_zero(x);
  return {one_over_one_plus(static_cast<int32_t>((x << zeros) & 0x7FFFFFFFU)), zeros - integer_bits};
}

Multiplier fixed_inverse_root(int32_t x) {
  if (x <= 1) return {kOneQ0, 0};
  // Powers of four bring x into [2^27, 2^29).
  const int pairs = (leading_zeros(x) - 1) / 2 - 1;
  const int32_t half = rounding_shift_right((pairs < 0 ? x / 4 : x << 2 * pairs) >> 1, 1);
  int32_t estimate = 1 << 28;  // 1 in Q3
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = saturating_shift_left(times(times(estimate, estimate), estimate), 6);
    estimate = saturating_shift_left(times(3 << 27, estimate) - times(half, cube), 3);
  }
  const int32_t mantissa = times(estimate, kRootOfHalf);
  return pairs > 11 ? Multiplier{mantissa << (pairs - 11), 0} : Multiplier{mantissa, pairs - 11};
}

Multiplier shifted(Multiplier m, int32_t shift) {
  return m.exponent + shift < -31 ? Multiplier{} : Multiplier{m.mantissa, m.exponent + shift};
}

std::span<const uint16_t> sigmoid_table() {
  // TFLM's figures. They are tuned for interpolation, so no formula gives them exactly.
  static constexpr uint16_t kTable[256] = {
      32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064, 42688,
      43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464, 50942, 51409,
      51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433,
      57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110,
      61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990, 63090, 63186,
      63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030, 64090, 64148, 64204, 64257, 64308,
      64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900,
      64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208,
      65221, 65234, 65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367,
      65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449,
      65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491,
      65493, 65495, 65497, 65498, 65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513,
      65514, 65515, 65516, 65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
      65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530,
      65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
      65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};
  return kTable;
}

std::span<const int16_t> exponential_table() {
  static const InterpolationTable kTable = sample_function([](float x) { return float_math::exp(x); }, 10, INT16_MAX);
  return kTable;
}

std::span<const int16_t> reciprocal_table() {
  static const InterpolationTable kTable = sample_function([](float x) { return 1 / (1 + x); }, 1, INT16_MIN);
  return kTable;
}

int32_t interpolate_table(std::span<const int16_t> table, int64_t x) {
  const auto position = static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX) - INT16_MIN);
  const int32_t base = table[position >> 7];
  return base + (((table[(position >> 7) + 1] - base) * (position & 127) + 64) >> 7);
}

// tanh(x) = 2 sigmoid(2x) - 1, so both read one table.
int32_t interpolate_sigmoid(int64_t position, bool tanh) {
  const std::span<const uint16_t> table = sigmoid_table();
  const int bits = tanh ? 8 : 9;
  const int64_t index = std::abs(position) >> bits;
  const auto between = static_cast<int32_t>(std::abs(position) & ((1 << bits) - 1));
  int32_t upper = tanh ? 0xFFFF << 8 : 0x7FFF << 10;
  if (index < 255) upper = (table[index] << bits) + between * (table[index + 1] - table[index]);
  if (tanh) return position >= 0 ? (upper - (1 << 23) + 128) >> 8 : ((1 << 23) - upper + 127) >> 8;
  return position >= 0 ? (upper + 512) >> 10 : ((1 << 25) - upper + 511) >> 10;
}

}  // namespace firn::ops
