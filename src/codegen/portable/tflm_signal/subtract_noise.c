/* Follows the noise of each channel with a running mean, and subtracts it. */
#include "common.c.h"

#define FIRN_SELF firn_signal_subtract_noise
#define FIRN_ESTIMATE_BITS 10
#define FIRN_WEIGHT_BITS 14
#define FIRN_LEAST_SHARE 819
#define FIRN_CLAMPS 0

/* The weights are those of the input and of the old mean, for even and then for odd channels. */
FIRN_KERNEL void FIRN_SELF(const uint32_t* weights, const uint32_t* input, const uint32_t* old_means, uint32_t* output,
                           uint32_t* means, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    const uint32_t* pair = weights + 2 * (i & 1);
    const uint32_t fine = input[i] << FIRN_ESTIMATE_BITS;
    const uint32_t mean = (uint32_t)(((uint64_t)fine * pair[0] + (uint64_t)old_means[i] * pair[1]) >> FIRN_WEIGHT_BITS);
    const uint32_t noise = mean < fine ? mean : fine;
    const uint32_t least = (uint32_t)((uint64_t)input[i] * FIRN_LEAST_SHARE >> FIRN_WEIGHT_BITS);
    const uint32_t rest = (fine - noise) >> FIRN_ESTIMATE_BITS;
    output[i] = rest < least ? least : rest;
    means[i] = FIRN_CLAMPS ? noise : mean;
  }
}
