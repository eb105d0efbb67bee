/* For the self-test: a generator of inputs, which also hashes outputs. */
#pragma once

#include "common.c.h"

FIRN_INLINE uint32_t firn_test_next(uint32_t word) { return word * 1664525u + 1013904223u; }

FIRN_INLINE int32_t firn_test_byte(uint32_t* word) {
  *word = firn_test_next(*word);
  return (int32_t)(*word >> 24);
}

FIRN_INLINE int firn_test_near(float got, float want, float tolerance) {
  if (want != want) return got != got;
  return got == want || (got - want <= tolerance && want - got <= tolerance);
}
