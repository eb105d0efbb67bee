/* Lays out some columns of a matrix in the order in which a tile loads weights. Floats go index by index. Integers go
 * 16 indices of each column in turn, or the rest in whole words, and then come the block's biases. */
#include "common.c.h"

#define FIRN_SELF firn_helium_columns
#define FIRN_T int8_t
#define FIRN_INTEGER 1
#define FIRN_BLOCK 4
#define FIRN_COLUMNS 8
#define FIRN_DEPTH 24
#define FIRN_COLUMN_STEP 1
#define FIRN_DEPTH_STEP 8
#define FIRN_LEFT_ZERO 0
#define FIRN_RIGHT_ZERO 0

FIRN_KERNEL void FIRN_SELF(const FIRN_T* matrix, void* scratch) {
  enum {
    STEP = FIRN_INTEGER ? 16 : 1,
    REST = FIRN_DEPTH % STEP,
    WHOLE = FIRN_DEPTH - REST,
    REST_ROOM = (REST + 3) & ~3
  };
  enum { BLOCK_SIZE = FIRN_BLOCK * (WHOLE + REST_ROOM + (FIRN_INTEGER ? 4 : 0)) };
  for (uint32_t column = 0; column < FIRN_COLUMNS; ++column) {
    FIRN_T* const block = (FIRN_T*)scratch + column / FIRN_BLOCK * BLOCK_SIZE;
    const uint32_t lane = column % FIRN_BLOCK;
    const FIRN_T* from = matrix + column * FIRN_COLUMN_STEP;
    FIRN_T* to = block + lane * STEP;
    int32_t sum = 0;
    for (int32_t index = 0; index < FIRN_DEPTH; index += STEP, to += FIRN_BLOCK * STEP) {
      if (index == WHOLE) to = block + FIRN_BLOCK * WHOLE + lane * REST_ROOM;
      FIRN_UNROLL(16)
      for (int32_t i = 0; i < STEP; ++i, from += FIRN_DEPTH_STEP) {
        if (i == REST && index == WHOLE) break;
        to[i] = *from;
        sum += FIRN_INTEGER ? (int32_t)*from : 0;
      }
    }
#if FIRN_INTEGER
    ((int32_t*)(void*)(block + BLOCK_SIZE))[(int32_t)lane - FIRN_BLOCK] =
        (int32_t)((uint32_t)FIRN_LEFT_ZERO * (uint32_t)(FIRN_DEPTH * FIRN_RIGHT_ZERO - sum));
#else
    (void)sum;
#endif
  }
}
