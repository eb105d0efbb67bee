/* Single Helium instructions for drivers written in C. */
#pragma once

#include "common.c.h"

typedef int8_t firn_int8x16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef int32_t firn_int32x4 __attribute__((vector_size(16), aligned(4), may_alias));

FIRN_INLINE firn_int8x16 firn_mve_repeat(int32_t value) {
  firn_int8x16 bytes;
  __asm("vdup.8 %q0, %1" : "=w"(bytes) : "r"(value));
  return bytes;
}

/* These two go on to the next multiple of 16 bytes. */
FIRN_INLINE void firn_mve_copy(int8_t* to, const int8_t* from, int32_t count) {
  FIRN_UNROLL(12)
  for (int32_t i = 0; i < count; i += 16) {
    firn_int8x16 bytes = *(const firn_int8x16*)(from + i);
    __asm("" : "+w"(bytes)); /* or the compiler may copy through core registers, or call memcpy */
    *(firn_int8x16*)(to + i) = bytes;
  }
}

FIRN_INLINE void firn_mve_fill(int8_t* to, int32_t value, int32_t count) {
  FIRN_UNROLL(4)
  for (int32_t i = 0; i < count; i += 16) *(firn_int8x16*)(to + i) = firn_mve_repeat(value);
}
