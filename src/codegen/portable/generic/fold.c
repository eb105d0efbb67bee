/* Reduces the leading axes a few items at a time, so that the input need never be whole in memory. */
#include "common.c.h"

#define FIRN_SELF firn_fold
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
#define FIRN_FINISH(sum) sum
#define FIRN_WIDTH 8 /* of an item */
#define FIRN_BLOCK 4 /* sums at a time; it divides the width */
#define FIRN_COUNT 16

FIRN_KERNEL void FIRN_SELF(const FIRN_IN* input, FIRN_OUT* output, FIRN_SUM* saved, int32_t first, int32_t end) {
  const int32_t size = (end - first) * FIRN_WIDTH;
  for (int32_t c = 0; first == 0 && c < FIRN_WIDTH; ++c) ((volatile FIRN_SUM*)saved)[c] = FIRN_START;
  for (int32_t c = 0; c < FIRN_WIDTH; c += FIRN_BLOCK) {
    FIRN_SUM sums[FIRN_BLOCK];
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = saved[c + i];
    for (int32_t at = 0; at != size; at += FIRN_WIDTH) {
      const FIRN_IN* const item = input + c + at;
      FIRN_UNROLL(4)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = FIRN_COMBINE(sums[i], item[i]);
    }
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) saved[c + i] = sums[i];
  }
  for (int32_t c = 0; end == FIRN_COUNT && c < FIRN_WIDTH; ++c) {
    const FIRN_SUM sum = saved[c];
    output[c] = (FIRN_OUT)(FIRN_FINISH(sum));
  }
}
