/* Elementary functions in fixed point, equal bit for bit to TFLM's. Qn has n integer bits and 31 - n after them. */
#pragma once

#include "portable/generic/integer_math.c.h"

/* a * b / 2^31, ties upward; they are not both INT32_MIN. */
#if defined(__ARM_ARCH_6M__) && defined(__GNUC__)
static __attribute__((noinline, unused))
#else
FIRN_INLINE
#endif
int32_t
firn_fixed_product(int32_t a, int32_t b) {
  return (int32_t)(((int64_t)a * b + 0x40000000) >> 31);
}

FIRN_INLINE int32_t firn_saturating_shift(int32_t x, int32_t shift) {
  if (x > INT32_MAX >> shift) return INT32_MAX;
  return x < INT32_MIN >> shift ? INT32_MIN : (int32_t)((uint32_t)x << shift);
}

/* x is not 0. */
FIRN_INLINE int32_t firn_leading_zeros(uint32_t x) {
#if defined(__GNUC__)
  return __builtin_clzl(x) - (int32_t)(8 * sizeof(long) - 32);
#else
  int32_t zeros = 0;
  for (; x < 0x80000000u; x <<= 1) ++zeros;
  return zeros;
#endif
}

/* 1 / (1 + x) in Q0 for x in [0, 1], by three Newton steps. */
FIRN_INLINE int32_t firn_one_over_one_plus(int32_t x) {
  const int32_t half = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
  int32_t estimate = 1515870810 + firn_fixed_product(half, -1010580540);
  for (int32_t step = 0; step < 3; ++step) {
    estimate += 4 * firn_fixed_product(estimate, (1 << 29) - firn_fixed_product(half, estimate));
  }
  return firn_saturating_shift(estimate, 1);
}

/* The mantissa of 1 / x, where x has `zeros` leading zeros. */
FIRN_INLINE int32_t firn_reciprocal(uint32_t x, int32_t zeros) {
  return firn_one_over_one_plus((int32_t)((x << zeros) & 0x7FFFFFFFu));
}

/* e^x in Q0 for x <= 0 in Q5: a series for what is left over from whole quarters, and a factor for each bit of those.
 */
FIRN_INLINE int32_t firn_fixed_exp(int32_t x) {
  static const int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  if (x == 0) return INT32_MAX;
  const int32_t d = ((x & 0xFFFFFF) - 0x800000) * 32;
  const int32_t square = firn_fixed_product(d, d);
  const int32_t high = ((firn_fixed_product(square, square) + 2) >> 2) + firn_fixed_product(square, d);
  const int32_t series = d + ((firn_fixed_product(high, 715827883) + square + 1) >> 1);
  int32_t result = firn_plus(1895147668, firn_fixed_product(1895147668, series));
  const int32_t* factor = factors;
  for (int32_t quarters = ~x >> 24; quarters != 0; quarters >>= 1, ++factor) {
    if (quarters & 1) result = firn_fixed_product(result, *factor);
  }
  return result;
}

/* a / b times mantissa * 2^(exponent - 31). A zero divisor saturates. */
FIRN_INLINE int32_t firn_scaled_quotient(int32_t a, int32_t b, int32_t mantissa, int32_t exponent) {
  if (a == 0) return 0;
  if (b == 0) return a > 0 ? INT16_MAX : INT16_MIN;
  const int32_t dividend = b < 0 ? -a : a;
  const int32_t zeros = firn_leading_zeros((uint32_t)firn_magnitude(b));
  const int32_t spare = firn_leading_zeros(2 * (uint32_t)(dividend < 0 ? ~dividend : dividend) + 1);
  const int32_t quotient = firn_rescale(dividend, firn_reciprocal((uint32_t)firn_magnitude(b), zeros), spare);
  exponent += zeros - 31 - spare;
  return exponent < -31 ? 0 : firn_rescale(quotient, mantissa, firn_min(exponent, 0));
}
