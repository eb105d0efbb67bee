/* Multiplies the weights of one group with patches that lie back to back, two patches at a time. */
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_tile
#define FIRN_BLOCK 4   /* channels at a time */
#define FIRN_NIBBLES 0 /* whether a byte holds two weights */

FIRN_KERNEL void FIRN_SELF(const firn_tile_layer* layer, int32_t group, const int8_t* patches, int8_t* output,
                           int32_t pixels) {
  const int32_t padded = (layer->channels + FIRN_BLOCK - 1) / FIRN_BLOCK * FIRN_BLOCK;
  for (; pixels > 0; pixels -= 2) {
    const int8_t* weights = layer->weights + group * (padded >> FIRN_NIBBLES) * layer->depth;
    for (int32_t channel = 0; channel < layer->channels; channel += FIRN_BLOCK) {
      const int8_t *a = patches, *b = pixels > 1 ? a + layer->depth : a;
      int32_t sums_a[FIRN_BLOCK], sums_b[FIRN_BLOCK], sums[2][FIRN_BLOCK];
      FIRN_UNROLL(8)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums_a[i] = sums_b[i] = layer->biases[group * padded + channel + i];
      for (const int8_t* const end = a + layer->depth; a != end; weights += FIRN_BLOCK >> FIRN_NIBBLES) {
        const int32_t x_a = *a++, x_b = *b++;
        FIRN_UNROLL(8)
        for (int32_t i = 0; i < FIRN_BLOCK; ++i) {
          const int32_t weight = FIRN_NIBBLES ? firn_nibble(weights, i) : weights[i];
          sums_a[i] += x_a * weight;
          sums_b[i] += x_b * weight;
        }
      }
      /* Copied, so that the sums above can stay in registers. */
      FIRN_UNROLL(8)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[0][i] = sums_a[i], sums[1][i] = sums_b[i];
      for (int32_t i = 0; i < firn_min(FIRN_BLOCK, layer->channels - channel); ++i) {
        const int32_t index = group * layer->channels + channel + i;
        const int8_t first = firn_requantize(&layer->scaling, sums[0][i], index);
        if (pixels > 1)
          output[layer->output_stride + channel + i] = firn_requantize(&layer->scaling, sums[1][i], index);
        output[channel + i] = first;
      }
    }
    if (pixels > 2) patches += 2 * layer->depth, output += 2 * layer->output_stride;
  }
}
