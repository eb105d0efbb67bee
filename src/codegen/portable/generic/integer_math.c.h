/* Functions of integer elements. They wrap where C's operators would be undefined. No divisor may be 0. */
#pragma once

#include "portable/int8/rescale.c.h"

FIRN_INLINE int32_t firn_plus(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
FIRN_INLINE int32_t firn_minus(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }
FIRN_INLINE int32_t firn_times(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }
FIRN_INLINE int32_t firn_square(int32_t x) { return firn_times(x, x); }
FIRN_INLINE int32_t firn_squared_difference(int32_t a, int32_t b) { return firn_square(firn_minus(a, b)); }
FIRN_INLINE int32_t firn_magnitude(int32_t x) { return x < 0 ? firn_minus(0, x) : x; }
FIRN_INLINE int32_t firn_quotient(int32_t a, int32_t b) { return b == -1 ? firn_minus(0, a) : a / b; }
FIRN_INLINE int32_t firn_prelu(int32_t a, int32_t b) { return a >= 0 ? a : firn_times(a, b); }

FIRN_INLINE int32_t firn_floor_mod(int32_t a, int32_t b) {
  const int32_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

FIRN_INLINE int32_t firn_floor_div(int32_t a, int32_t b) {
  return firn_quotient(a, b) - (b != -1 && a % b != 0 && (a < 0) != (b < 0));
}

FIRN_INLINE int32_t firn_power(int32_t base, int32_t exponent) {
  int32_t result = 1;
  if (exponent < 0 && base != 1 && base != -1) return 0;
  for (uint32_t bits = (uint32_t)exponent; bits != 0; bits >>= 1) {
    if (bits & 1) result = firn_times(result, base);
    base = firn_square(base);
  }
  return result;
}

#if defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
FIRN_INLINE int32_t firn_saturate8(int32_t x) { return (int32_t)__builtin_arm_ssat(x, 8); }
FIRN_INLINE int32_t firn_saturate16(int32_t x) { return (int32_t)__builtin_arm_ssat(x, 16); }
#else
FIRN_INLINE int32_t firn_saturate8(int32_t x) { return (int8_t)x == x ? x : (x >> 31) ^ INT8_MAX; }
FIRN_INLINE int32_t firn_saturate16(int32_t x) { return (int16_t)x == x ? x : (x >> 31) ^ INT16_MAX; }
#endif

/* Shorter forms of firn_rescale, for |x| below 2^30. `addend` holds half of the last step, and any zero point. Without
   `signs`, ties of negative results go upward. */
FIRN_INLINE int32_t firn_scale(int32_t x, int32_t mantissa, int32_t addend, int32_t shift, int signs) {
  if (signs) addend += x >> 31;
#if defined(FIRN_ADD_HIGH_WORD)
  return FIRN_ADD_HIGH_WORD(addend, 2 * x, mantissa) >> shift;
#else
  return (firn_high_product(x, mantissa) + addend) >> shift;
#endif
}

/* For |x| up to 255 * 255. */
FIRN_INLINE int32_t firn_scale_short(int32_t x, int32_t mantissa, int32_t addend, int32_t shift, int signs) {
#if defined(__ARM_ARCH_6M__)
  const int32_t low = (int16_t)mantissa, high = (mantissa >> 16) + (low < 0);
  return (((x * high + (x * low >> 16) + 0x4000) >> 15) + addend + (signs ? x >> 31 : 0)) >> shift;
#else
  return firn_scale(x, mantissa, addend, shift, signs);
#endif
}

/* For a mantissa of one half, which the shift includes. */
FIRN_INLINE int32_t firn_scale_by_shift(int32_t x, int32_t addend, int32_t shift, int signs) {
  return (x + addend + (signs ? 2 * (x >> 31) : 0)) >> shift;
}

/* The sigmoid or tanh, in units of 2^-15, of position / (3 * 4096). `table` holds sigmoid(i / 24) in units of 2^-16,
   less 2^15. */
FIRN_INLINE int32_t firn_squash(const int16_t* table, int32_t position, int is_tanh, int may_leave_table) {
  const int32_t bits = is_tanh ? 8 : 9, sign = position >> 31, size = (position ^ sign) - sign;
  int32_t excess = is_tanh ? 0x7FFF << 8 : 0x3FFF << 10; /* over one half */
  if (!may_leave_table || size < 255 << bits) {
    const int16_t* const entry = table + (size >> bits);
    excess = entry[0] * (1 << bits) + (size & ((1 << bits) - 1)) * (entry[1] - entry[0]);
  }
  return is_tanh ? ((excess ^ sign) + 128) >> 8 : ((excess ^ sign) + (1 << 24) + 512) >> 10;
}

/* A position for firn_squash, where the product needs more than 32 bits. */
FIRN_INLINE int32_t firn_table_position(int32_t x, int32_t factor, int32_t shift) {
  const int64_t position = ((int64_t)x * factor + ((int64_t)1 << shift >> 1)) >> shift;
  return position > 1 << 20 ? 1 << 20 : position < -(1 << 20) ? -(1 << 20) : (int32_t)position;
}

/* The rescaling of 64-bit sums: a 16-bit mantissa, and one rounding with ties upward. */
FIRN_INLINE int32_t firn_rescale_long(uint64_t x, int32_t mantissa, int32_t shift) {
  return (int32_t)((int64_t)(x * (uint32_t)mantissa + ((uint64_t)1 << (shift - 1))) >> shift);
}
