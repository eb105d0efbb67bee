/* Copies of a length that is known, and often too short for a call to pay. */
#pragma once

#include "common.c.h"

FIRN_INLINE void firn_copy_run(void* to, const void* from, size_t bytes) {
#if defined(__GNUC__) && !defined(__ARM_FEATURE_UNALIGNED) && (defined(__arm__) || defined(__riscv))
  /* Here a compiler always calls memcpy, and a small library's goes byte by byte. The volatile prevents that. */
  typedef uint32_t __attribute__((may_alias)) word;
  if (bytes % 4 == 0 && ((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
    FIRN_UNROLL(4)
    for (size_t i = 0; i < bytes / 4; ++i) ((volatile word*)to)[i] = ((const word*)from)[i];
    return;
  }
#endif
  memcpy(to, from, bytes);
}
