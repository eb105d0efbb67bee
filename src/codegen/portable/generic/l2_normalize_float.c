/* Divides float rows by their length. */
#include "portable/generic/float_math.c.h"

#define FIRN_SELF firn_l2_normalize_float

FIRN_KERNEL void FIRN_SELF(const float* input, float* output, int32_t count, int32_t depth) {
  for (; count > 0; --count, input += depth, output += depth) {
    float sum = 0.0f;
    for (int32_t i = 0; i < depth; ++i) sum += input[i] * input[i];
    const float norm = firn_at_least(sqrtf(sum), 1e-6f);
    for (int32_t i = 0; i < depth; ++i) output[i] = input[i] / norm;
  }
}
