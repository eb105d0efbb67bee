/* The squared magnitudes of part of a spectrum, and zeros around them. */
#include "common.c.h"

#define FIRN_SELF firn_signal_energy

FIRN_KERNEL void FIRN_SELF(const int16_t* input, uint32_t* output, int32_t first, int32_t end, int32_t count) {
  memset(output, 0, (size_t)count * sizeof *output);
  for (int32_t i = first; i < end; ++i) {
    output[i] = (uint32_t)(input[2 * i] * input[2 * i]) + (uint32_t)(input[2 * i + 1] * input[2 * i + 1]);
  }
}
