/* Multiplies samples by a window, which repeats. */
#include "common.c.h"

#define FIRN_SELF firn_signal_window

FIRN_KERNEL void FIRN_SELF(const int16_t* input, const int16_t* weights, int16_t* output, int32_t count, int32_t size,
                           int32_t shift) {
  for (; count > 0; count -= size) {
    for (int32_t i = 0; i < size; ++i) *output++ = (int16_t)firn_clamp(*input++ * weights[i] >> shift, -32768, 32767);
  }
}
