/* Lays out the right factor of a matrix product as the constants of a tile with int16 or float weights (dsp/tile.h). */
#include "common.c.h"

#define FIRN_SELF firn_dsp_matrix
#define FIRN_ELEMENT int8_t
#define FIRN_DEPTH 8
#define FIRN_COLUMNS 8
#define FIRN_DOWN 8   /* from an element to the next in the depth */
#define FIRN_ACROSS 1 /* and in the columns */
#define FIRN_BLOCK 2
#define FIRN_HEADER_WORDS 7
#define FIRN_BIAS_WORDS 1 /* floats have none */

FIRN_KERNEL void FIRN_SELF(const uint32_t* header, int32_t left_zero, int32_t zero, const FIRN_ELEMENT* right,
                           uint32_t* to) {
  for (int32_t i = 0; i < FIRN_HEADER_WORDS; ++i) *to++ = header[i];
#if FIRN_BIAS_WORDS == 0
  (void)left_zero, (void)zero;
  for (int32_t block = 0; block < FIRN_COLUMNS; block += FIRN_BLOCK) {
    const float* row = right + firn_min(block, FIRN_COLUMNS - FIRN_BLOCK) * FIRN_ACROSS;
    for (int32_t k = 0; k < FIRN_DEPTH; ++k, row += FIRN_DOWN) {
      FIRN_UNROLL(8)
      for (int32_t lane = 0; lane < FIRN_BLOCK; ++lane) memcpy(to++, row + lane * FIRN_ACROSS, 4);
    }
  }
#else
  /* The patches pair elements 0 and 2 of four bytes, and then 1 and 3; or two neighbours of int16. */
  enum { APART = sizeof(FIRN_ELEMENT) == 1 ? 2 : 1, STEPS = (FIRN_DEPTH + 2 * APART - 1) / (2 * APART) * APART };
  for (int32_t block = 0; block < FIRN_COLUMNS; block += FIRN_BLOCK, to += (FIRN_BIAS_WORDS + STEPS) * FIRN_BLOCK) {
    for (int32_t lane = 0; lane < FIRN_BLOCK; ++lane) {
      const FIRN_ELEMENT* column = right + (firn_min(block, FIRN_COLUMNS - FIRN_BLOCK) + lane) * FIRN_ACROSS;
      uint32_t* word = to + FIRN_BIAS_WORDS * FIRN_BLOCK + lane;
      int32_t total = 0;
      for (int32_t k = 0; k < FIRN_DEPTH; k += 2 * APART) {
        FIRN_UNROLL(2)
        for (int32_t i = k; i < k + APART; ++i, word += FIRN_BLOCK) {
          const int whole = FIRN_DEPTH % (2 * APART) == 0;
          const int32_t low = whole || i < FIRN_DEPTH ? column[i * FIRN_DOWN] - zero : 0;
          const int32_t high = whole || i + APART < FIRN_DEPTH ? column[(i + APART) * FIRN_DOWN] - zero : 0;
          if (APART == 2) total += low + high;
          *word = (uint16_t)low | (uint32_t)high << 16;
        }
      }
      to[FIRN_BIAS_WORDS * lane + FIRN_BIAS_WORDS - 1] = 0;
      to[FIRN_BIAS_WORDS * lane] = (uint32_t)-left_zero * (uint32_t)total;
    }
  }
#endif
}
