/* Softmax, or its logarithm, of float rows. */
#include <math.h>

#include "common.c.h"

#define FIRN_SELF firn_softmax_float
#define FIRN_LOG 0
#define FIRN_BETA 1.0f
#define FIRN_EXP(x) expf(x)
#define FIRN_SHARE(power, sum) power / sum

FIRN_KERNEL void FIRN_SELF(const float* input, float* output, int32_t count, int32_t depth) {
  for (; count > 0; --count, input += depth, output += depth) {
    float peak = input[0], sum = 0.0f;
    for (int32_t i = 1; i < depth; ++i) {
      if (FIRN_BETA < 0.0f ? input[i] < peak : input[i] > peak) peak = input[i];
    }
    for (int32_t i = 0; i < depth; ++i) {
      const float exponent = (input[i] - peak) * FIRN_BETA;
      const float power = FIRN_EXP(exponent);
      output[i] = FIRN_LOG ? exponent : power;
      sum += power;
    }
#if FIRN_LOG
    const float log_sum = logf(sum);
    for (int32_t i = 0; i < depth; ++i) output[i] -= log_sum;
#else
    for (int32_t i = 0; i < depth; ++i) output[i] = FIRN_SHARE(output[i], sum);
#endif
  }
}
