/* The steps of a spectrogram around its FFT, without an FPU. Energies span 60 bits, so they are stored as floats, but
   are put together and taken apart with integers: they are never negative, and 16 bits of each are enough. */
#pragma once

#include "portable/fft/fft.c.h"

FIRN_INLINE uint32_t firn_bits_of_float(float x) {
  union {
    float real;
    uint32_t bits;
  } both;
  both.real = x;
  return both.bits;
}

FIRN_INLINE float firn_float_of_bits(uint32_t bits) {
  union {
    float real;
    uint32_t bits;
  } both;
  both.bits = bits;
  return both.real;
}

FIRN_INLINE uint32_t firn_size_of_fixed(int32_t x) { return (uint32_t)(x < 0 ? -x : x); }

/* Of a number that is not 0. */
FIRN_INLINE int32_t firn_leading_zeros(uint32_t x) {
  int32_t zeros = 0;
  FIRN_UNROLL(5)
  for (int32_t half = 16; half > 0; half >>= 1) {
    if (x >> (32 - half) == 0) x <<= half, zeros += half;
  }
  return zeros;
}

/* mantissa * 2^exponent. */
FIRN_KERNEL float firn_float_of_fixed(uint32_t mantissa, int32_t exponent) {
  if (mantissa == 0) return 0.0f;
  const int32_t zeros = firn_leading_zeros(mantissa);
  const int32_t field = exponent + 158 - zeros;
  if (field <= 0) return 0.0f;
  return firn_float_of_bits(field >= 255 ? 0x7F800000u : (uint32_t)field << 23 | mantissa << zeros << 1 >> 9);
}

FIRN_INLINE float firn_bin_part_fixed(int32_t x, int32_t exponent) {
  return firn_float_of_bits(firn_bits_of_float(firn_float_of_fixed(firn_size_of_fixed(x), exponent)) |
                            ((uint32_t)x & 0x80000000u));
}

/* re^2 + im^2, from the top 15 bits of the larger; raises `exponent` by the bits that it drops from each. */
FIRN_INLINE uint32_t firn_short_power(int32_t re, int32_t im, int32_t* exponent) {
  uint32_t a = firn_size_of_fixed(re), b = firn_size_of_fixed(im);
  const int32_t zeros = firn_leading_zeros(a | b | 1);
  a = ((a << zeros >> 16) + 1) >> 1, b = ((b << zeros >> 16) + 1) >> 1;
  *exponent += 17 - zeros;
  return a * a + b * b;
}

FIRN_INLINE float firn_bin_power_fixed(int32_t re, int32_t im, int32_t exponent) {
  const uint32_t power = firn_short_power(re, im, &exponent);
  return firn_float_of_fixed(power, 2 * exponent);
}

FIRN_INLINE float firn_bin_magnitude_fixed(int32_t re, int32_t im, int32_t exponent) {
  const uint32_t power = firn_short_power(re, im, &exponent);
  uint32_t root = 0;
  for (uint32_t bit = 0x8000; bit != 0; bit >>= 1) {
    if ((root + bit) * (root + bit) <= power) root += bit;
  }
  return firn_float_of_fixed(root + (power - root * root > root), exponent);
}

/* A product has 20 bits, so 4,096 of them fit. The sum follows the exponent of the largest so far. */
FIRN_INLINE float firn_band_fixed(const float* bins, const float* weights, int32_t count) {
  uint32_t sum = 0;
  int32_t top = 0;
  for (; count > 0; --count) {
    const uint32_t a = firn_bits_of_float(*bins++), b = firn_bits_of_float(*weights++);
    if (a == 0 || b == 0) continue;
    /* One factor is cut off and the other rounded up, so that their errors cancel on average. */
    const uint32_t product = (((a << 8 | 0x80000000u) >> 16) * (((b << 8 | 0x80000000u) >> 16) + 1)) >> 12;
    const int32_t above = (int32_t)((a >> 23) + (b >> 23)) - top;
    if (above > 0) {
      sum = (above < 32 ? sum >> above : 0) + product;
      top += above;
    } else if (above > -32) {
      sum += product >> -above;
    }
  }
  return firn_float_of_fixed(sum, top - 2 * 127 - 18);
}

/* Within 2e-5, plus the rounding of the result. */
FIRN_INLINE float firn_band_log_fixed(float x) {
  const uint32_t bits = firn_bits_of_float(x);
  if (bits << 1 == 0) return firn_float_of_bits(0xFF800000u);
  /* A least-squares fit of ln(1 + t) / t on [0, 1), in fractions of 2^31. */
  const int32_t t = (int32_t)(bits << 9 >> 1);
  int32_t series = 67378712;
  series = firn_times_fixed(series, t) - 288044524;
  series = firn_times_fixed(series, t) + 618095406;
  series = firn_times_fixed(series, t) - 1055159643;
  series = firn_times_fixed(series, t) + 2146270108;
  const int32_t ln_2 = 11629080; /* in fractions of 2^24 */
  return firn_bin_part_fixed(((int32_t)(bits >> 23) - 127) * ln_2 + (firn_times_fixed(series, t) >> 7), -24);
}
