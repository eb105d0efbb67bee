/* One output pixel of an int8 depthwise convolution. The layer's depth is its number of taps. */
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_depthwise_pixel
#define FIRN_BLOCK 4      /* channels at a time; it divides their number */
#define FIRN_MULTIPLIER 1 /* outputs for each input channel; 1, or a multiple of the block */
#define FIRN_NIBBLES 0    /* whether a byte holds two weights */

FIRN_KERNEL void FIRN_SELF(const firn_tile_layer* layer, const int8_t* const* taps, int32_t offset, int8_t* output) {
  const int8_t* weights = layer->weights;
  for (int32_t channel = 0; channel < layer->channels; channel += FIRN_BLOCK) {
    int32_t sums[FIRN_BLOCK], block[FIRN_BLOCK];
    const int32_t at = offset + (int32_t)((uint32_t)channel / FIRN_MULTIPLIER);
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = layer->biases[channel + i];
    for (const int8_t *const *tap = taps, *const *end = taps + layer->depth; tap != end;
         ++tap, weights += FIRN_BLOCK >> FIRN_NIBBLES) {
      const int8_t* const pixel = *tap + at;
      FIRN_UNROLL(8)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i)
        sums[i] += pixel[FIRN_MULTIPLIER == 1 ? i : 0] * (FIRN_NIBBLES ? firn_nibble(weights, i) : weights[i]);
    }
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) block[i] = sums[i];
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) *output++ = firn_requantize(&layer->scaling, block[i], channel + i);
  }
}
