/* Shifts samples left as far as they go. As in TFLM, the magnitude of -32768 wraps. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_signal_auto_scale

FIRN_KERNEL void FIRN_SELF(const int16_t* input, int16_t* output, int32_t* shift, int32_t count) {
  int32_t greatest = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (input[i] > greatest) {
      greatest = input[i];
    } else if (-input[i] > greatest) {
      greatest = (int16_t)-input[i];
    }
  }
  const int32_t bits = greatest > 0 ? firn_leading_zeros((uint32_t)greatest) - 17 : 0;
  for (int32_t i = 0; i < count; ++i) output[i] = (int16_t)(input[i] * (1 << bits));
  *shift = bits;
}
