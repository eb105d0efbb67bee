/* Loops of any depth around a row. A table lists them, innermost first: each one's turns, then how far each tensor
   moves when that loop advances. The outermost has 0 turns, and never ends. */
#pragma once

#include "common.c.h"

/* Counts one row in `turns`, and returns the moves to the next one. */
FIRN_INLINE const int32_t* firn_next_row(const int32_t* loops, int32_t* turns, int32_t tensors) {
  while (++*turns == *loops) {
    *turns++ = 0;
    loops += 1 + tensors;
  }
  return loops + 1;
}
