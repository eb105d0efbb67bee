/* From the 32-bit sums of a weighted layer to its int8 outputs. */
#pragma once

#include "portable/int8/rescale.c.h"

typedef struct {
  const int32_t* mantissas; /* each in [2^30, 2^31) */
  const int8_t* exponents;
  int32_t index_mask; /* 0 if one pair serves all channels, else all ones */
  int32_t zero_point, low, high;
} firn_scaling;

/* As firn_rescale, for a mantissa of at least 2^30. */
FIRN_INLINE int32_t firn_rescale_normal(int32_t x, int32_t mantissa, int32_t exponent) {
#if defined(FIRN_ADD_HIGH_WORD)
  /* Twice the mantissa wraps to 2^32 too little; adding x to the high word makes up for that. */
  if (exponent > 0) x = (int32_t)((uint32_t)x << exponent);
  x = FIRN_ADD_HIGH_WORD(x, x, (int32_t)(2 * (uint32_t)mantissa));
  return exponent < 0 ? firn_rounding_shift(x, -exponent) : x;
#else
  return firn_rescale(x, mantissa, exponent);
#endif
}

FIRN_INLINE int8_t firn_to_int8(int32_t x, int32_t low, int32_t high) {
#if defined(FIRN_SATURATE8)
  if (low == -128 && high == 127) return (int8_t)FIRN_SATURATE8(x);
#endif
  return (int8_t)firn_clamp(x, low, high);
}

/* The output of a channel, before it is clamped. */
FIRN_INLINE int32_t firn_scale_sum(const firn_scaling* scaling, int32_t sum, int32_t channel) {
  channel &= scaling->index_mask;
  return firn_rescale_normal(sum, scaling->mantissas[channel], scaling->exponents[channel]) + scaling->zero_point;
}

FIRN_INLINE int8_t firn_requantize(const firn_scaling* scaling, int32_t sum, int32_t channel) {
  return (int8_t)firn_clamp(firn_scale_sum(scaling, sum, channel), scaling->low, scaling->high);
}
