/* Scaled natural logarithms, in units of 2^-16 until the end. The table corrects a straight line. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_signal_log

FIRN_KERNEL void FIRN_SELF(const int16_t* table, const uint32_t* input, int16_t* output, int32_t count, int32_t shift,
                           uint32_t scale) {
  for (int32_t i = 0; i < count; ++i) {
    const uint32_t x = input[i] << shift;
    uint32_t log = 0;
    if (x > 1) {
      const int32_t zeros = firn_leading_zeros(x);
      const int32_t fraction = (int32_t)(x << zeros >> 15 & 0xFFFF);
      const int16_t* ends = table + (fraction >> 9);
      const int32_t binary = ((31 - zeros) << 16) + fraction + ends[0] + ((ends[1] - ends[0]) * (fraction & 511) >> 16);
      log = (uint32_t)(((int64_t)binary * 45426 + 32768) >> 16); /* times ln 2 */
    }
    output[i] = (int16_t)firn_min((int32_t)((scale * log + 32768) >> 16), 32767);
  }
}
