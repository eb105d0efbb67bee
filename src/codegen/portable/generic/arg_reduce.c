/* The index of the first greatest or least element along an axis. */
#include "common.c.h"

#define FIRN_SELF firn_arg_reduce
#define FIRN_TYPE float
#define FIRN_GREATEST 1

/* An item is [size, inner]. */
FIRN_KERNEL void FIRN_SELF(const FIRN_TYPE* input, int32_t* output, int32_t count, int32_t size, int32_t inner) {
  for (; count > 0; --count, input += size * inner) {
    for (int32_t lane = 0; lane < inner; ++lane) {
      FIRN_TYPE best = input[lane];
      int32_t index = 0;
      for (int32_t i = 1; i < size; ++i) {
        const FIRN_TYPE x = input[i * inner + lane];
        if (FIRN_GREATEST ? x > best : x < best) {
          best = x;
          index = i;
        }
      }
      *output++ = index;
    }
  }
}
