/* Lays out the int8 right factor of a matrix product as the constants of a tile with int16 weights (scalar/tile.h). */
#include "common.c.h"

#define FIRN_SELF firn_scalar_matrix
#define FIRN_DEPTH 8
#define FIRN_STEPS 8 /* the depth, filled up to whole rounds */
#define FIRN_COLUMNS 8
#define FIRN_DOWN 8   /* from an element to the next in the depth */
#define FIRN_ACROSS 1 /* and in the columns */
#define FIRN_BLOCK 1
#define FIRN_HEADER_WORDS 7
#define FIRN_CHANNEL_WORDS 2
#define FIRN_BIAS_SHIFT 8

/* `model` holds the header, and then the scaling of a channel without its bias. */
FIRN_KERNEL void FIRN_SELF(const uint32_t* model, int32_t left_zero, int32_t zero, const int8_t* right, uint32_t* to) {
  for (int32_t i = 0; i < FIRN_HEADER_WORDS; ++i) *to++ = *model++;
  for (int32_t block = 0; block < FIRN_COLUMNS; block += FIRN_BLOCK) {
    int16_t* const weights = (int16_t*)to;
    to += FIRN_STEPS * FIRN_BLOCK / 2;
    for (int32_t lane = 0; lane < FIRN_BLOCK; ++lane, right += FIRN_ACROSS) {
      int32_t total = 0;
      for (int32_t k = 0; k < FIRN_STEPS; ++k) {
        const int32_t weight = FIRN_STEPS == FIRN_DEPTH || k < FIRN_DEPTH ? right[k * FIRN_DOWN] - zero : 0;
        weights[k * FIRN_BLOCK + lane] = (int16_t)weight;
        total += weight;
      }
      *to++ = model[0] + ((uint32_t)-left_zero * (uint32_t)total << FIRN_BIAS_SHIFT);
      for (int32_t i = 1; i < FIRN_CHANNEL_WORDS; ++i) *to++ = model[i];
    }
  }
}
