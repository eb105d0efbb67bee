/* The indices of the k highest-ranked elements of each row, in order, and of equal ones the first. */
#include "common.c.h"

#define FIRN_SELF firn_top_k
#define FIRN_SELF_RANK firn_top_k_rank
#define FIRN_TYPE int8_t
#define FIRN_RANKED int32_t
#define FIRN_RANK(x) x

FIRN_INLINE FIRN_RANKED FIRN_SELF_RANK(FIRN_RANKED x) { return FIRN_RANK(x); }

/* An insertion sort, which most elements leave after one comparison. */
FIRN_KERNEL void FIRN_SELF(const FIRN_TYPE* input, int32_t* output, int32_t count, int32_t depth, int32_t k) {
  for (; count > 0; --count, input += depth, output += k) {
    for (int32_t i = 0; i < depth; ++i) {
      const FIRN_RANKED rank = FIRN_SELF_RANK(input[i]);
      int32_t place = firn_min(i, k);
      for (; place > 0 && rank > FIRN_SELF_RANK(input[output[place - 1]]); --place) {
        if (place < k) output[place] = output[place - 1];
      }
      if (place < k) output[place] = i;
    }
  }
}
