/* Picks blocks along an axis by their indices. Returns 1 if an index is out of range. */
#include "common.c.h"

#define FIRN_SELF firn_gather
#define FIRN_TYPE int8_t

/* `layout` holds the size of the axis and the elements of a block. Each of `count` tables is read at all `picks`. */
FIRN_KERNEL int FIRN_SELF(const int32_t* layout, const FIRN_TYPE* input, const int32_t* indices, FIRN_TYPE* output,
                          int32_t count, int32_t picks) {
  const int32_t size = layout[0], block = layout[1];
  for (; count > 0; --count, input += size * block) {
    for (int32_t pick = 0; pick < picks; ++pick, output += block) {
      const int32_t index = indices[pick];
      if (index < 0 || index >= size) return 1;
      if (block == 1) {
        *output = input[index];
      } else {
        memcpy(output, input + index * block, (size_t)block * sizeof *output);
      }
    }
  }
  return 0;
}
