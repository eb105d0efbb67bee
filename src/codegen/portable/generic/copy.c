/* Fills the output in order from a strided input: transposes, slices and broadcasts. */
#include "portable/generic/walk.c.h"

#define FIRN_SELF firn_copy
#define FIRN_TYPE int8_t
/* Whether the rows are unbroken, and long enough for memcpy to pay. */
#define FIRN_RUNS 0
#define FIRN_DEPTH 1

/* `walk` holds a row's length, the rows of an item, and the loops. `step` is the input's, along a row. */
FIRN_KERNEL void FIRN_SELF(const int32_t* walk, const FIRN_TYPE* input, FIRN_TYPE* output, int32_t count,
                           int32_t step) {
  const int32_t length = walk[0];
  int32_t turns[FIRN_DEPTH] = {0};
  for (int32_t rows = count * walk[1];; output += length) {
    if (FIRN_RUNS) {
      memcpy(output, input, (size_t)length * sizeof *output);
    } else {
      for (int32_t i = 0; i < length; ++i) output[i] = input[i * step];
    }
    if (--rows == 0) break;
    input += *firn_next_row(walk + 2, turns, 1);
  }
}
