/* Per-channel amplitude normalization. The table has a parabola of gains for each bit of the noise. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_signal_pcan
#define FIRN_SHIFT 6

FIRN_KERNEL void FIRN_SELF(const uint32_t* input, const uint32_t* noise, const int16_t* table, uint32_t* output,
                           int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    int16_t gain;
    if (noise[i] <= 2) {
      gain = table[noise[i]];
    } else {
      const int32_t zeros = firn_leading_zeros(noise[i]);
      const int16_t* parabola = table + (122 - 4 * zeros);
      const int32_t fraction = (int32_t)(noise[i] << zeros >> 21 & 1023);
      const uint32_t slope = (uint32_t)((parabola[2] * fraction >> 5) + 32 * parabola[1]);
      gain = (int16_t)(((int32_t)(slope * (uint32_t)fraction + 16384) >> 15) + parabola[0]);
    }
    const uint32_t ratio = (uint32_t)((uint64_t)input[i] * (uint32_t)gain >> FIRN_SHIFT);
    output[i] = ratio < 8192 ? ratio * ratio >> 20 : (ratio >> 6) - 64;
  }
}
