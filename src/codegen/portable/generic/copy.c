/* Fills the output in order from a strided input: transposes, slices and broadcasts. */
#include "portable/generic/runs.c.h"
#include "portable/generic/walk.c.h"

#define FIRN_SELF firn_copy
#define FIRN_TYPE int8_t
/* A row's elements, and the input's step along it. */
#define FIRN_LENGTH 8
#define FIRN_STEP 1
/* Whether the rows are unbroken, and long enough to go by words. */
#define FIRN_RUNS 0
#define FIRN_DEPTH 1

/* `walk` holds a row's length, the rows of an item, and the loops. */
FIRN_KERNEL void FIRN_SELF(const int32_t* walk, const FIRN_TYPE* input, FIRN_TYPE* output, int32_t count) {
  int32_t turns[FIRN_DEPTH] = {0};
  for (int32_t rows = count * walk[1];; output += FIRN_LENGTH) {
#if FIRN_RUNS
    firn_copy_run(output, input, FIRN_LENGTH * sizeof *output);
#else
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_LENGTH; ++i) output[i] = input[i * FIRN_STEP];
#endif
    if (--rows == 0) break;
    input += *firn_next_row(walk + 2, turns, 1);
  }
}
