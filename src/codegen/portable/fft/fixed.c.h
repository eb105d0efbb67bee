/* The steps of a spectrogram around its FFT, in fixed point. They give the bits that firn's evaluator defines.
   A bin's energy is a 64-bit integer in the bin's own two words, the low one first. */
#pragma once

#include "portable/fft/fft.c.h"
#include "portable/generic/fixed_math.c.h"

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

/* The first 32 bits of a number that is not 0, from its highest 1. Sets `top` to the place of that. */
FIRN_INLINE uint32_t firn_leading_bits(uint64_t x, int32_t* top) {
  uint32_t high = (uint32_t)(x >> 32), low = (uint32_t)x;
  *top = 63;
  if (high == 0) high = low, low = 0, *top = 31;
  const int32_t zeros = firn_leading_zeros(high);
  *top -= zeros;
  return high << zeros | low >> 1 >> (31 - zeros);
}

/* mantissa * 2^exponent. */
FIRN_INLINE float firn_float_of_fixed(uint64_t mantissa, int32_t exponent) {
  if (mantissa == 0) return 0.0f;
  int32_t top;
  const uint32_t bits = firn_leading_bits(mantissa, &top);
  const int32_t field = exponent + top + 127;
  if (field <= 0) return 0.0f;
  return firn_float_of_bits(field >= 255 ? 0x7F800000u : (uint32_t)field << 23 | bits << 1 >> 9);
}

FIRN_INLINE float firn_part_fixed(int32_t x, int32_t exponent) {
  return firn_float_of_bits(firn_bits_of_float(firn_float_of_fixed(firn_size_of_fixed(x), exponent)) |
                            ((uint32_t)x & 0x80000000u));
}

FIRN_INLINE uint64_t firn_wide_square(int32_t x) {
#if FIRN_SHORT_MULTIPLY
  const uint32_t high = firn_size_of_fixed(x) >> 16, low = firn_size_of_fixed(x) & 0xFFFF;
  return ((uint64_t)(high * high) << 32 | low * low) + ((uint64_t)(high * low) << 17);
#else
  return (uint64_t)((int64_t)x * x);
#endif
}

FIRN_INLINE void firn_keep_power_fixed(int32_t* bin, int32_t re, int32_t im) {
  const uint64_t power = firn_wide_square(re) + firn_wide_square(im);
  bin[0] = (int32_t)(uint32_t)power, bin[1] = (int32_t)(power >> 32);
}

FIRN_INLINE void firn_keep_magnitude_fixed(int32_t* bin, int32_t re, int32_t im) {
  const uint64_t power = firn_wide_square(re) + firn_wide_square(im);
  bin[0] = bin[1] = 0;
  if (power == 0) return;
  /* A least-squares fit of sqrt(1 + t) on [0, 1), in fractions of 2^16. */
  int32_t top;
  const int32_t t = (int32_t)(firn_leading_bits(power, &top) << 1 >> 17);
  uint32_t root = (uint32_t)(65536 + ((32750 + ((-7926 + ((3057 + (-735 * t >> 15)) * t >> 15)) * t >> 15)) * t >> 15));
  if (top & 1) root += root * 27146 >> 16; /* times the root of 2 */
  bin[0] = (int32_t)(root << 14 >> (30 - (top >> 1)));
}

FIRN_INLINE float firn_energy_fixed(const int32_t* bin, int32_t exponent) {
  return firn_float_of_fixed((uint64_t)(uint32_t)bin[1] << 32 | (uint32_t)bin[0], exponent);
}

FIRN_INLINE uint64_t firn_weighted(int32_t word, uint32_t weight) {
#if FIRN_SHORT_MULTIPLY
  return ((uint64_t)(((uint32_t)word >> 16) * weight) << 16) + ((uint32_t)word & 0xFFFF) * weight;
#else
  return (uint64_t)(uint32_t)word * weight;
#endif
}

FIRN_INLINE float firn_band_fixed(const int32_t* z, const int16_t* places, const void* all_weights,
                                  int32_t first_weight, int32_t count, int32_t exponent) {
  const uint16_t* weights = (const uint16_t*)all_weights + first_weight;
  const uint16_t* const end = weights + count;
  uint64_t high = 0, low = 0;
  do {
    const int32_t* bin = z + *places++;
    FIRN_FORGET(bin);
    const uint32_t weight = *weights++;
    low += firn_weighted(bin[0], weight), high += firn_weighted(bin[1], weight);
  } while (weights != end);
  high += low >> 32;
  if (high >> 32 != 0) return firn_float_of_fixed(high, exponent + 32);
  return firn_float_of_fixed(high << 32 | (uint32_t)low, exponent);
}

FIRN_INLINE float firn_log_fixed(float x) {
  const uint32_t bits = firn_bits_of_float(x);
  if (bits << 1 == 0) return firn_float_of_bits(0xFF800000u);
  /* A least-squares fit of ln(1 + t) / t on [0, 1), in fractions of 2^31. */
  int32_t t = (int32_t)(bits << 9 >> 1);
  FIRN_FORGET(t); /* GCC takes three instructions for a product if it knows one factor's sign */
  int32_t series = 67378712;
  series = firn_times_fixed(series, t) - 288044524;
  series = firn_times_fixed(series, t) + 618095406;
  series = firn_times_fixed(series, t) - 1055159643;
  series = firn_times_fixed(series, t) + 2146270108;
  const int32_t ln_2 = 11629080; /* in fractions of 2^24 */
  return (float)((((int32_t)(bits >> 23) - 127) * ln_2 + (firn_times_fixed(series, t) >> 7) + 128) >> 8) / 65536;
}

/* The nearest integer to half of `halves`. Adding 0.5 as a float could be fused with the product before it. */
FIRN_INLINE int32_t firn_round_halves(float halves) {
  const uint32_t bits = firn_bits_of_float(halves);
  const int32_t shift = 158 - (int32_t)(bits << 1 >> 24);
  const uint32_t whole = shift > 31 ? 0 : (bits << 8 | 0x80000000u) >> firn_max(shift, 11);
  const int32_t size = (int32_t)((whole + 1) >> 1);
  return bits >> 31 ? -size : size;
}
