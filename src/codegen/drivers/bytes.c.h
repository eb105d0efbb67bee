/* Copies of a few bytes, for which a small library's memcpy is too slow. */
#pragma once

#include "common.c.h"

FIRN_INLINE void firn_copy_bytes(int8_t* to, const int8_t* from, int32_t count) {
  int32_t i = 0;
#if defined(__ARM_FEATURE_UNALIGNED) || defined(__x86_64__)
  FIRN_UNROLL(4)
  for (; i + 4 <= count; i += 4) memcpy(to + i, from + i, 4);
#endif
  /* Through a volatile, or compilers turn the loop back into a call. */
  FIRN_UNROLL(8)
  for (; i < count; ++i) ((volatile int8_t*)to)[i] = from[i];
}

FIRN_INLINE void firn_fill_bytes(int8_t* to, int32_t value, int32_t count) {
  FIRN_UNROLL(4)
  for (int32_t i = 0; i < count; ++i) ((volatile int8_t*)to)[i] = (int8_t)value;
}
