/* One step of an SVDF's memory. Each filter remembers its last responses, oldest first. `memory` may be `old`. */
#include "portable/generic/integer_math.c.h"

#define FIRN_SELF firn_svdf_memory
#define FIRN_T int16_t
#define FIRN_BYTES 2 /* of that */
#define FIRN_RANK 1
#define FIRN_LENGTH 8
#define FIRN_ZERO 0 /* of the memory */

/* `layer` holds the result's mantissa, exponent and zero point, then a bias for each unit, which allows for FIRN_ZERO.
 */
FIRN_KERNEL void FIRN_SELF(const int32_t* layer, const FIRN_T* responses, const FIRN_T* all_times, const FIRN_T* old,
                           int8_t* output, FIRN_T* memory, int32_t batch, int32_t units) {
  for (; batch > 0; --batch) {
    const FIRN_T* times = all_times;
    for (int32_t unit = 0; unit < units; ++unit) {
      int32_t sum = layer[3 + unit];
      for (int32_t filter = 0; filter < FIRN_RANK; ++filter) {
        const FIRN_T newest = (FIRN_T)(*responses++ + FIRN_ZERO);
        ++old;
        int32_t left = FIRN_LENGTH - 1;
#if defined(FIRN_ADD_PAIRS) && FIRN_BYTES == 2
        FIRN_UNROLL(4)
        for (; left >= 2; left -= 2, old += 2, memory += 2, times += 2) {
          int32_t pair, weights;
          memcpy(&pair, old, 4);
          memcpy(&weights, times, 4);
          memcpy(memory, &pair, 4);
          sum = FIRN_ADD_PAIRS(sum, pair, weights);
        }
#endif
        FIRN_UNROLL(8)
        for (; left > 0; --left) {
          const FIRN_T kept = *old++;
          *memory++ = kept;
          sum = firn_plus(sum, kept * *times++);
        }
        *memory++ = newest;
        sum = firn_plus(sum, newest * *times++);
      }
      *output++ =
          (int8_t)(firn_clamp(firn_rescale(sum, layer[0], layer[1]), -128 - layer[2], 127 - layer[2]) + layer[2]);
    }
  }
}
