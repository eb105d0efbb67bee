/* Softmax of int16 rows, interpolated in tables of e^x and 1 / (1 + x). */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_softmax_int16
#define FIRN_SELF_READ firn_interpolate

/* `position` counts from the table's start, 128 to an entry. */
FIRN_INLINE int32_t FIRN_SELF_READ(const int16_t* table, int32_t position) {
  const int16_t* entry = table + (position >> 7);
  return entry[0] + (((entry[1] - entry[0]) * (position & 127) + 64) >> 7);
}

FIRN_KERNEL void FIRN_SELF(const int16_t* exponentials, const int16_t* reciprocals, const int16_t* input,
                           int16_t* output, int32_t count, int32_t depth, int32_t mantissa, int32_t exponent) {
  for (; count > 0; --count, input += depth, output += depth) {
    int32_t peak = INT16_MIN;
    uint32_t sum = 0;
    for (int32_t i = 0; i < depth; ++i) peak = firn_max(peak, input[i]);
    for (int32_t i = 0; i < depth; ++i) {
      const int32_t position = firn_clamp(firn_rescale(input[i] - peak, mantissa, exponent), -65535, 0) + 65535;
      const int32_t power = FIRN_SELF_READ(exponentials, position);
      output[i] = (int16_t)power;
      sum += (uint32_t)power;
      if (sum > INT32_MAX) sum = INT32_MAX;
    }
    const int32_t top_bit = 31 - firn_leading_zeros(sum);
    const int32_t normalized = (int32_t)(((sum << (30 - top_bit)) + (1 << 13)) >> 14);
    const int32_t inverse = FIRN_SELF_READ(reciprocals, firn_min(normalized - 65536, 65535));
    for (int32_t i = 0; i < depth; ++i) {
      output[i] = (int16_t)firn_min((output[i] * inverse + (1 << (top_bit - 1))) >> top_bit, INT16_MAX);
    }
  }
}
