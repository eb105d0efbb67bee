/* Rescaling by mantissa * 2^(exponent - 31), with TFLM's two roundings. Right shifts are taken to be arithmetic. */
#pragma once

#include "common.c.h"

/* x * mantissa / 2^31, ties upward. The mantissa is not negative, so nothing saturates. */
FIRN_INLINE int32_t firn_high_product(int32_t x, int32_t mantissa) {
#if defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__)
  /* From 16-bit halves, since a 64-bit product is a slow library call here. */
  const int32_t x_high = x >> 16, m_high = mantissa >> 16;
  const uint32_t x_low = (uint16_t)x, m_low = (uint16_t)mantissa;
  const int32_t cross = x_high * (int32_t)m_low + (int32_t)((x_low * m_low) >> 16);
  const uint32_t middle = x_low * (uint32_t)m_high + (uint16_t)cross + 0x4000;
  return (int32_t)(2 * (uint32_t)(x_high * m_high + (cross >> 16)) + (middle >> 15));
#else
  return (int32_t)(((int64_t)x * mantissa + 0x40000000) >> 31);
#endif
}

/* x / 2^shift, ties away from zero, for shifts of 1 to 31 and x above INT32_MIN. */
FIRN_INLINE int32_t firn_rounding_shift(int32_t x, int32_t shift) {
  const int32_t halves = (x + (x >> 31)) >> (shift - 1);
  return halves - (halves >> 1);
}

FIRN_INLINE int32_t firn_rescale(int32_t x, int32_t mantissa, int32_t exponent) {
  if (exponent >= 0) return firn_high_product((int32_t)((uint32_t)x << exponent), mantissa);
  return firn_rounding_shift(firn_high_product(x, mantissa), -exponent);
}
