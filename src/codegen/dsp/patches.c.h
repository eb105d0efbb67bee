/* The patches of a tile, whose pixels take turns word by word. `form` is Arithmetic::Inputs in dsp/multiply.h. */
#pragma once

#include "common.c.h"

enum { FIRN_PLAIN, FIRN_BIASED, FIRN_WIDENED };

typedef void firn_dsp_tile(const uint32_t* constants, const void* input, void* output, int32_t pixels);

FIRN_INLINE uint32_t firn_load_word(const int8_t* from) {
  uint32_t word;
  memcpy(&word, from, 4);
  return word;
}

FIRN_INLINE void firn_put_half(int8_t* to, uint32_t value) {
  const uint16_t half = (uint16_t)value;
  memcpy(to, &half, 2);
}

/* Puts word `index` of a pixel's inputs into its patch. */
FIRN_INLINE void firn_put_word(uint32_t* patch, int32_t index, uint32_t word, int32_t pixels, int form) {
  if (form == FIRN_WIDENED) {
    uint32_t even, odd;
    __asm("sxtb16 %0, %1" : "=r"(even) : "r"(word));
    __asm("sxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(word));
    patch[2 * index * pixels] = even;
    patch[(2 * index + 1) * pixels] = odd;
  } else {
    patch[index * pixels] = form == FIRN_BIASED ? word ^ 0x00800080 : word;
  }
}

/* Up to four words. Loads in a row take a cycle each, and a compiler would spread them out. */
FIRN_INLINE void firn_put_few(uint32_t* patch, const int8_t* from, int32_t count, int32_t pixels, int form) {
  uint32_t a = count > 0 ? firn_load_word(from) : 0, b = count > 1 ? firn_load_word(from + 4) : 0;
  uint32_t c = count > 2 ? firn_load_word(from + 8) : 0, d = count > 3 ? firn_load_word(from + 12) : 0;
  if (count == 2) __asm("" : "+r"(a), "+r"(b));
  if (count == 3) __asm("" : "+r"(a), "+r"(b), "+r"(c));
  if (count == 4) __asm("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
  if (count > 0) firn_put_word(patch, 0, a, pixels, form);
  if (count > 1) firn_put_word(patch, 1, b, pixels, form);
  if (count > 2) firn_put_word(patch, 2, c, pixels, form);
  if (count > 3) firn_put_word(patch, 3, d, pixels, form);
}

FIRN_INLINE void firn_put_words(uint32_t* patch, const int8_t* from, int32_t count, int32_t pixels, int form) {
  const int32_t round = (form == FIRN_WIDENED ? 8 : 4) * pixels;
  FIRN_UNROLL(3)
  for (int32_t i = 0; i < count / 4; ++i, patch += round, from += 16) firn_put_few(patch, from, 4, pixels, form);
  firn_put_few(patch, from, count % 4, pixels, form);
}
