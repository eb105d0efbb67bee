/* Int16 sigmoid or tanh, interpolated in a table of sigmoid(i / 24). */
#include "portable/generic/integer_math.c.h"

#define FIRN_SELF firn_sigmoid_int16
#define FIRN_TANH 0
/* Holds an input times the factor. */
#define FIRN_PRODUCT int32_t

FIRN_KERNEL void FIRN_SELF(const uint16_t* table, const int16_t* input, int16_t* output, int32_t count, int32_t factor,
                           int32_t shift) {
  const int32_t bits = FIRN_TANH ? 8 : 9;
  const FIRN_PRODUCT half = (FIRN_PRODUCT)((uint32_t)1 << shift >> 1);
  for (int32_t i = 0; i < count; ++i) {
    const FIRN_PRODUCT position = ((FIRN_PRODUCT)input[i] * factor + half) >> shift;
    const FIRN_PRODUCT distance = position < 0 ? -position : position;
    int32_t upper = FIRN_TANH ? 0xFFFF << 8 : 0x7FFF << 10;
    if (distance < 255 << bits) {
      const uint16_t* entry = table + (distance >> bits);
      upper = ((int32_t)entry[0] << bits) + (int32_t)(distance & ((1 << bits) - 1)) * (entry[1] - entry[0]);
    }
#if FIRN_TANH
    output[i] = (int16_t)((position >= 0 ? upper - (1 << 23) + 128 : (1 << 23) - upper + 127) >> 8);
#else
    output[i] = (int16_t)((position >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10);
#endif
  }
}
