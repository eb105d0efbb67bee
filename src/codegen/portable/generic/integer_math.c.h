/* Functions of integer elements. They wrap where C's operators would be undefined. No divisor may be 0. */
#pragma once

#include "portable/int8/rescale.c.h"

FIRN_INLINE int32_t firn_plus(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
FIRN_INLINE int32_t firn_minus(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }
FIRN_INLINE int32_t firn_times(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }
FIRN_INLINE int32_t firn_square(int32_t x) { return firn_times(x, x); }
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

/* The rescaling of 64-bit sums: a 16-bit mantissa, and one rounding with ties upward. */
FIRN_INLINE int32_t firn_rescale_long(uint64_t x, int32_t mantissa, int32_t shift) {
  return (int32_t)((int64_t)(x * (uint32_t)mantissa + ((uint64_t)1 << (shift - 1))) >> shift);
}
