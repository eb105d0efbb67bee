/* Matrix products of two variable tensors, four columns at a time. */
#include "portable/generic/walk.c.h"

#define FIRN_SELF firn_matmul
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
/* The left factor less its zero point, and its product with a stored right factor. */
#define FIRN_LEFT_TYPE float
#define FIRN_LEFT(a) a
#define FIRN_PRODUCT(a, b) (a * b)
/* The right zero point is taken out of each sum at the end. */
#define FIRN_RIGHT_ZERO 0
#define FIRN_FINISH(sum) sum
/* Whether the right operand is [columns, depth]. */
#define FIRN_TRANSPOSED 0
#define FIRN_DEPTH 1

/* The rows of `walk` are those of the left operand. It holds their length, their number in an item, and the loops. */
FIRN_KERNEL void FIRN_SELF(const int32_t* walk, const FIRN_IN* left, const FIRN_IN* right, FIRN_OUT* output,
                           int32_t count, int32_t columns) {
  const int32_t depth = walk[0];
  const int32_t across = FIRN_TRANSPOSED ? depth : 1, down = FIRN_TRANSPOSED ? 1 : columns;
  int32_t turns[FIRN_DEPTH] = {0};
  for (int32_t rows = count * walk[1];;) {
    FIRN_SUM start = 0;
#if FIRN_RIGHT_ZERO != 0
    for (int32_t k = 0; k < depth; ++k) start -= (FIRN_SUM)(FIRN_LEFT(left[k])) * (FIRN_SUM)FIRN_RIGHT_ZERO;
#endif
    for (int32_t column = 0; column < columns;) {
      const int32_t lanes = columns - column >= 4 ? 4 : 1;
      FIRN_SUM s0 = start, s1 = start, s2 = start, s3 = start;
      int32_t at = column * across;
      if (lanes == 4) {
        for (int32_t k = 0; k < depth; ++k, at += down) {
          const FIRN_LEFT_TYPE a = FIRN_LEFT(left[k]);
          const FIRN_IN* b = right + at;
          s0 += FIRN_PRODUCT(a, b[0]);
          s1 += FIRN_PRODUCT(a, b[across]);
          s2 += FIRN_PRODUCT(a, b[2 * across]);
          s3 += FIRN_PRODUCT(a, b[3 * across]);
        }
      } else {
        for (int32_t k = 0; k < depth; ++k, at += down) {
          const FIRN_LEFT_TYPE a = FIRN_LEFT(left[k]);
          s0 += FIRN_PRODUCT(a, right[at]);
        }
      }
      const FIRN_SUM sums[4] = {s0, s1, s2, s3};
      for (int32_t lane = 0; lane < lanes; ++lane, ++column) {
        const FIRN_SUM sum = sums[lane];
        *output++ = (FIRN_OUT)(FIRN_FINISH(sum));
      }
    }
    if (--rows == 0) break;
    const int32_t* moves = firn_next_row(walk + 2, turns, 2);
    left += moves[0];
    right += moves[1];
  }
}
