/* Any function of the elements of two or three tensors that broadcast. Returns 1 if it is undefined for some. */
#include "portable/generic/walk.c.h"

#define FIRN_SELF firn_zip
#define FIRN_A float
#define FIRN_B float
#define FIRN_C void
#define FIRN_OUT float
#define FIRN_INPUTS 2
#define FIRN_APPLY(a, b, c) a + b
#define FIRN_UNDEFINED(b) 0
/* Along a row, each input advances by 1 or stays. */
#define FIRN_A_STEP 1
#define FIRN_B_STEP 1
#define FIRN_C_STEP 0
/* The loops around a row. With none, `count` is in elements. */
#define FIRN_DEPTH 1

/* `walk` holds a row's length, the rows of an item, and the loops. */
FIRN_KERNEL int FIRN_SELF(const FIRN_A* first, const FIRN_B* second,
#if FIRN_INPUTS == 3
                          const FIRN_C* third,
#endif
#if FIRN_DEPTH > 0
                          const int32_t* walk,
#endif
                          FIRN_OUT* output, int32_t count) {
#if FIRN_DEPTH > 0
  const int32_t length = walk[0];
  int32_t turns[FIRN_DEPTH] = {0};
  for (int32_t rows = count * walk[1];; output += length) {
#else
  const int32_t length = count;
  {
#endif
    for (int32_t i = 0; i < length; ++i) {
      const FIRN_A a = first[i * FIRN_A_STEP];
      const FIRN_B b = second[i * FIRN_B_STEP];
#if FIRN_INPUTS == 3
      const FIRN_C c = third[i * FIRN_C_STEP];
#endif
      (void)b; /* a square needs only a */
      if (FIRN_UNDEFINED(b)) return 1;
      output[i] = (FIRN_OUT)(FIRN_APPLY(a, b, c));
    }
#if FIRN_DEPTH > 0
    if (--rows == 0) break;
    const int32_t* moves = firn_next_row(walk + 2, turns, FIRN_INPUTS);
    first += moves[0];
    second += moves[1];
#if FIRN_INPUTS == 3
    third += moves[2];
#endif
#endif
  }
  return 0;
}
