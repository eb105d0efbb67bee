/* The patches of a tile of three pixels, widened for SMLAD.
 *
 * Each four bytes of depth become two words for each pixel: three "even" words, then three "odd" ones. The even
 * word holds bytes 0 and 2 as halfwords. The odd word holds bytes 1 and 3 likewise, or, in the scaled form, the
 * source word with bits 0 to 6 of its even bytes flipped.
 *
 * The scaled form saves half of the weights' unpacking. A halfword of weights H = 256 a + b is multiplied as it is
 * with the even input x, and its low byte b with the odd word's 256 y + 127 - x:
 *     x H + (256 y + 127 - x) b  =  256 (x a + y b) + 127 b.
 * The bias takes out 127 b. The sums are 256 times too large, so firn uses this only where it proves that they fit. */
#pragma once

#include "common.c.h"

enum { FIRN_PATCH_STEP = 6 }; /* words for four bytes of depth */

typedef struct {
  const uint32_t* weights; /* see dsp/tile.c */
  int32_t group_bytes;     /* of the weights */
  int32_t output_stride;
  int32_t offset; /* twice the output's zero point, plus 1 */
  int32_t patch_bytes;
} firn_dsp_layer;

FIRN_INLINE void firn_widen_word(uint32_t* to, uint32_t word, int scaled) {
  uint32_t even, odd = word ^ 0x007F007F;
  __asm("sxtb16 %0, %1" : "=r"(even) : "r"(word));
  if (!scaled) __asm("sxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(word));
  to[0] = even;
  to[3] = odd;
}

/* clang-format off */

/* Four words in each round. Loads in a row take a cycle each; a compiler would spread them out. */
#define FIRN_WIDEN_ROUNDS(odd)                                                                               \
  __asm volatile("1: ldr %[a], [%[from]], #16\n ldr %[b], [%[from], #-12]\n"                                 \
                 "ldr %[c], [%[from], #-8]\n ldr %[d], [%[from], #-4]\n"                                     \
                 "sxtb16 %[e], %[b]\n str %[e], [%[to], #24]\n" odd("%[b]") "str %[b], [%[to], #36]\n"       \
                 "sxtb16 %[e], %[c]\n str %[e], [%[to], #48]\n" odd("%[c]") "str %[c], [%[to], #60]\n"       \
                 "sxtb16 %[e], %[d]\n str %[e], [%[to], #72]\n" odd("%[d]") "str %[d], [%[to], #84]\n"       \
                 "sxtb16 %[e], %[a]\n" odd("%[a]") "str %[a], [%[to], #12]\n str %[e], [%[to]], #96\n"       \
                 "subs %[rounds], #1\n bne 1b"                                                               \
                 : [to] "+r"(to), [from] "+r"(from), [rounds] "+r"(rounds), [a] "=&r"(a), [b] "=&r"(b),      \
                   [c] "=&r"(c), [d] "=&r"(d), [e] "=&r"(e)                                                  \
                 :                                                                                           \
                 : "cc", "memory")
#define FIRN_ODD_SCALED(word) "eor " word ", " word ", #0x007F007F\n"
#define FIRN_ODD_PLAIN(word) "sxtb16 " word ", " word ", ror #8\n"

/* clang-format on */

/* Widens `count` bytes, rounded up to whole words, into one pixel's patch. */
FIRN_INLINE void firn_widen(void* patch, const int8_t* from, int32_t count, int scaled) {
  uint32_t *to = (uint32_t*)patch, a, b, c, d, e;
  int32_t rounds = (count + 3) >> 4;
  if (rounds > 0 && scaled) FIRN_WIDEN_ROUNDS(FIRN_ODD_SCALED);
  if (rounds > 0 && !scaled) FIRN_WIDEN_ROUNDS(FIRN_ODD_PLAIN);
  FIRN_UNROLL(3)
  for (int32_t i = 0; i < ((count + 3) & 12) / 4; ++i) {
    memcpy(&a, from + 4 * i, 4);
    firn_widen_word(to + i * FIRN_PATCH_STEP, a, scaled);
  }
}

FIRN_INLINE void firn_widen_value(void* patch, int32_t value, int32_t count, int scaled) {
  uint32_t* to = (uint32_t*)patch;
  for (; count > 0; count -= 4, to += FIRN_PATCH_STEP) firn_widen_word(to, (uint8_t)value * 0x01010101u, scaled);
}
