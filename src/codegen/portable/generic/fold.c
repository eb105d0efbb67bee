/* Reduces the leading axes a few items at a time, so that the input need never be whole in memory. */
#include "common.c.h"

#define FIRN_SELF firn_fold
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
#define FIRN_FINISH(sum) sum

FIRN_KERNEL void FIRN_SELF(const FIRN_IN* input, FIRN_OUT* output, void* scratch, int32_t width, int32_t first,
                           int32_t end, int32_t count) {
  for (int32_t c = 0; c < width; ++c) {
    FIRN_SUM* saved = (FIRN_SUM*)scratch + c;
    FIRN_SUM sum = first > 0 ? *saved : FIRN_START;
    for (int32_t i = 0; i < end - first; ++i) {
      const FIRN_IN x = input[i * width + c];
      sum = FIRN_COMBINE(sum, x);
    }
    if (end < count) {
      *saved = sum;
    } else {
      output[c] = (FIRN_OUT)(FIRN_FINISH(sum));
    }
  }
}
