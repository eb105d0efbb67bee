/* Sums of float products on a processor without an FPU. The library would normalize and round each product and each
 * sum; here the sum stays an integer of up to 30 bits with an exponent, and is rounded to a float once. */
#pragma once

#include "common.c.h"

#if defined(__GNUC__)
typedef uint32_t __attribute__((may_alias)) firn_float_bits;
#define FIRN_BITS_AT(pointer) (*(const firn_float_bits*)(const void*)(pointer))
#else
FIRN_INLINE uint32_t firn_bits_at(const float* pointer) {
  uint32_t bits;
  memcpy(&bits, pointer, 4);
  return bits;
}
#define FIRN_BITS_AT(pointer) firn_bits_at(pointer)
#endif

/* The product of the mantissas of two normal floats, from 2^28 to 2^30. */
FIRN_INLINE int32_t firn_mantissa_product(uint32_t a, uint32_t b, int long_multiply) {
  const uint32_t a_whole = a << 8 | 0x80000000u, b_whole = b << 8 | 0x80000000u;
  if (long_multiply) return (int32_t)((uint64_t)a_whole * b_whole >> 34);
  /* 16 bits and 8 of each. The product of the lower parts is left out: on average it is a sixteenth of a unit. */
  const uint32_t a_high = a_whole >> 16, b_high = b_whole >> 16;
  return (int32_t)((a_high * b_high + ((a_high * (b & 0xFF) + b_high * (a & 0xFF)) >> 8)) >> 2);
}

/* The sum of x[i] * w[i * step]. Returns 0 where it meets what is not a normal float, and then gives no result. */
FIRN_INLINE int firn_soft_dot(const float* x, const float* w, int32_t step, int32_t count, int long_multiply,
                              float* result) {
  int32_t sum = 0, exponent = 0; /* sum * 2^(exponent - 280) */
  for (const float* const end = x + count; x != end; ++x, w += step) {
    const uint32_t a = FIRN_BITS_AT(x), b = FIRN_BITS_AT(w);
    const uint32_t a_less = (a << 1 >> 24) - 1, b_less = (b << 1 >> 24) - 1;
    if (a_less >= 254 || b_less >= 254) {
      if ((a << 1 == 0 && b_less != 254) || (b << 1 == 0 && a_less != 254)) continue;
      return 0;
    }
    int32_t below = exponent - (int32_t)(a_less + b_less);
    int32_t product = firn_mantissa_product(a, b, long_multiply);
    if (below <= 0) {
      sum = below > -31 ? sum >> (1 - below) : 0;
      exponent += 1 - below;
      below = 1;
    }
    if (below > 31) continue;
    product = ((product >> (below - 1)) + 1) >> 1;
    sum = (int32_t)(a ^ b) < 0 ? sum - product : sum + product;
    if ((int32_t)((uint32_t)sum + 0x40000000u) < 0) sum >>= 1, ++exponent;
  }
  /* The power of two must be a normal float itself. */
  const uint32_t power = (uint32_t)(exponent - 280 + 127) << 23;
  float scale;
  if (sum != 0 && (exponent <= 280 - 127 || exponent > 280 + 127)) return 0;
  memcpy(&scale, &power, 4);
  *result = sum != 0 ? (float)sum * scale : 0.0f;
  return 1;
}

typedef struct {
  const float* weights;
  const float* biases; /* or null */
  int32_t depth, channels, output_stride;
  int32_t across; /* from the weights of a channel to those of the next */
  float low, high;
} firn_soft_layer;

/* For gathering a window. Counts are of bytes. Through a volatile, or compilers call the library for each few words. */
FIRN_INLINE void firn_copy_floats(void* to, const void* from, int32_t count) {
  for (int32_t i = 0; i < count / 4; ++i) ((volatile float*)to)[i] = ((const float*)from)[i];
}

FIRN_INLINE void firn_clear_floats(void* to, int32_t count) {
  for (int32_t i = 0; i < count / 4; ++i) ((volatile float*)to)[i] = 0.0f;
}
