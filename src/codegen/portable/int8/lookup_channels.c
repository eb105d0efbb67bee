/* A function of one 8-bit tensor that differs between a few channels, as the normalization of a camera's pixels does.
   Each channel has a table that the stored byte indexes. */
#include "common.c.h"

#define FIRN_SELF firn_lookup_channels
#define FIRN_OUT int8_t
#define FIRN_CHANNELS 3
#define FIRN_RUN 1 /* elements from one channel to the next */

FIRN_KERNEL void FIRN_SELF(const FIRN_OUT* tables, const void* input, FIRN_OUT* output, int32_t count) {
  const uint8_t* bytes = (const uint8_t*)input;
#if FIRN_RUN == 1
  FIRN_UNROLL(2)
  for (; count > 0; --count, bytes += FIRN_CHANNELS, output += FIRN_CHANNELS) {
    FIRN_OUT values[FIRN_CHANNELS];
    FIRN_UNROLL(4)
    for (int32_t c = 0; c < FIRN_CHANNELS; ++c) values[c] = (tables + 256 * c)[bytes[c]];
    FIRN_UNROLL(4)
    for (int32_t c = 0; c < FIRN_CHANNELS; ++c) output[c] = values[c];
  }
#else
  for (; count > 0; --count) {
    for (int32_t c = 0; c < FIRN_CHANNELS; ++c, bytes += FIRN_RUN, output += FIRN_RUN) {
      FIRN_UNROLL(4)
      for (int32_t i = 0; i < FIRN_RUN; ++i) output[i] = (tables + 256 * c)[bytes[i]];
    }
  }
#endif
}
