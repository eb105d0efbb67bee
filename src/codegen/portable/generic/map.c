/* Any function of one element. */
#include "common.c.h"

#define FIRN_SELF firn_map
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_APPLY(x) x

FIRN_KERNEL void FIRN_SELF(const FIRN_IN* input, FIRN_OUT* output, int32_t count) {
  for (const FIRN_IN* end = input + count; input != end;) {
    const FIRN_IN x = *input++;
    *output++ = (FIRN_OUT)(FIRN_APPLY(x));
  }
}
