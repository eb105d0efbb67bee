/* Joins item i of each input into item i of the output. */
#include "common.c.h"

#define FIRN_SELF firn_concat
#define FIRN_TYPE int8_t

/* `sizes` holds the elements in each input's item, then -1. */
FIRN_KERNEL void FIRN_SELF(const int32_t* sizes, const FIRN_TYPE* const* inputs, FIRN_TYPE* output, int32_t count) {
  for (int32_t item = 0; item < count; ++item) {
    for (int32_t part = 0; sizes[part] >= 0; ++part) {
      const int32_t size = sizes[part];
      memcpy(output, inputs[part] + item * size, (size_t)size * sizeof *output);
      output += size;
    }
  }
}
