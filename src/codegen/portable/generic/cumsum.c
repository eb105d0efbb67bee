/* Running sums along an axis. */
#include "common.c.h"

#define FIRN_SELF firn_cumsum
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
#define FIRN_FINISH(sum) sum
#define FIRN_EXCLUSIVE 0
#define FIRN_REVERSE 0

/* An item is [size, inner]. */
FIRN_KERNEL void FIRN_SELF(const FIRN_IN* input, FIRN_OUT* output, int32_t count, int32_t size, int32_t inner) {
  for (; count > 0; --count, input += size * inner, output += size * inner) {
    for (int32_t lane = 0; lane < inner; ++lane) {
      FIRN_SUM sum = FIRN_START;
      for (int32_t i = 0; i < size; ++i) {
        const int32_t at = (FIRN_REVERSE ? size - 1 - i : i) * inner + lane;
        const FIRN_IN x = input[at];
        if (!FIRN_EXCLUSIVE) sum = FIRN_COMBINE(sum, x);
        output[at] = (FIRN_OUT)(FIRN_FINISH(sum));
        if (FIRN_EXCLUSIVE) sum = FIRN_COMBINE(sum, x);
      }
    }
  }
}
