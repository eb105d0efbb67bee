/* Reduces along any axes, one result at a time. Each result takes its elements in row-major order. */
#include "portable/generic/walk.c.h"

#define FIRN_SELF firn_reduce
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
#define FIRN_FINISH(sum) sum
#define FIRN_KEPT_DEPTH 1
#define FIRN_REDUCED_DEPTH 1

/* Both walks hold a row's length, the number of rows, and the loops. The rows of `kept` are single results. */
FIRN_KERNEL void FIRN_SELF(const int32_t* kept, const int32_t* reduced, const FIRN_IN* input, FIRN_OUT* output,
                           int32_t count, int32_t step) {
  const int32_t length = reduced[0];
  int32_t kept_turns[FIRN_KEPT_DEPTH] = {0};
  for (int32_t results = count * kept[1];;) {
    int32_t turns[FIRN_REDUCED_DEPTH] = {0};
    const FIRN_IN* row = input;
    FIRN_SUM sum = FIRN_START;
    for (int32_t rows = reduced[1];;) {
      for (int32_t i = 0; i < length; ++i) {
        const FIRN_IN x = row[i * step];
        sum = FIRN_COMBINE(sum, x);
      }
      if (--rows == 0) break;
      row += *firn_next_row(reduced + 2, turns, 1);
    }
    *output++ = (FIRN_OUT)(FIRN_FINISH(sum));
    if (--results == 0) break;
    input += *firn_next_row(kept + 2, kept_turns, 1);
  }
}
