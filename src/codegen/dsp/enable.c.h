/* The DSP instructions that replace several others in portable kernels. It comes before all of them. */
#pragma once

#include "common.c.h"

FIRN_INLINE int32_t firn_dsp_add_high_word(int32_t addend, int32_t a, int32_t b) {
  __asm("smmlar %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(addend));
  return a;
}

FIRN_INLINE int32_t firn_dsp_add_pairs(int32_t addend, int32_t a, int32_t b) {
  __asm("smlad %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(addend));
  return a;
}

FIRN_INLINE int32_t firn_dsp_saturate8(int32_t x) {
  __asm("ssat %0, #8, %1" : "=r"(x) : "r"(x));
  return x;
}

/* Adds a * b / 2^32, ties upward. */
#define FIRN_ADD_HIGH_WORD firn_dsp_add_high_word
/* Adds the product of the signed lower halves, and that of the upper ones. */
#define FIRN_ADD_PAIRS firn_dsp_add_pairs
#define FIRN_SATURATE8 firn_dsp_saturate8
