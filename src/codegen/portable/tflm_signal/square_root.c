/* The nearest square roots, shifted right. As in TFLM, the root of 32 bits stays within 16. */
#include "common.c.h"

#define FIRN_SELF firn_signal_square_root

FIRN_KERNEL void FIRN_SELF(const uint64_t* input, const int32_t* shift, uint32_t* output, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    uint64_t rest = input[i];
    const uint32_t most = rest >> 32 ? 0xFFFFFFFFu : 0xFFFFu;
    uint32_t root = 0;
    for (uint32_t bit = most - (most >> 1); bit != 0; bit >>= 1) {
      if ((uint64_t)(root + bit) * (root + bit) <= rest) root += bit;
    }
    rest -= (uint64_t)root * root;
    output[i] = (root + (rest > root && root < most)) >> (*shift & 31);
  }
}
