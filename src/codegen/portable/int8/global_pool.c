/* The mean of each channel over all pixels, which may arrive a few at a time. */
#include "portable/int8/rescale.c.h"

#define FIRN_SELF firn_global_pool
#define FIRN_CHANNELS 8
#define FIRN_PIXELS 16
#define FIRN_BLOCK 4 /* channels at a time; it divides their number */
#define FIRN_LOW (-128)
#define FIRN_HIGH 127
/* The output for a sum of stored values. Pooling rounds ties away from zero; TFLM's MEAN rescales instead. */
#define FIRN_RESULT(sum) (((sum) + ((sum) > 0 ? FIRN_PIXELS : -FIRN_PIXELS) / 2) / FIRN_PIXELS)

#define FIRN_SELF_ADD firn_global_pool_add
#define FIRN_ADD_PIXELS FIRN_SELF_ADD
FIRN_INLINE void FIRN_SELF_ADD(int32_t* sums, const int8_t* input, int32_t stride, int32_t pixels) {
  for (int32_t pixel = 0; pixel < pixels; ++pixel) {
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] += input[pixel * stride + i];
  }
}

FIRN_KERNEL void FIRN_SELF(const int8_t* input, int8_t* output, int32_t first, int32_t end, int32_t* partial) {
  for (int32_t channel = 0; channel < FIRN_CHANNELS; channel += FIRN_BLOCK) {
    int32_t sums[FIRN_BLOCK];
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = first == 0 ? 0 : partial[channel + i];
    FIRN_ADD_PIXELS(sums, input + channel, FIRN_CHANNELS, end - first);
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) partial[channel + i] = sums[i];
  }
  for (int32_t channel = 0; end == FIRN_PIXELS && channel < FIRN_CHANNELS; ++channel) {
    output[channel] = (int8_t)firn_clamp(FIRN_RESULT(partial[channel]), FIRN_LOW, FIRN_HIGH);
  }
}
