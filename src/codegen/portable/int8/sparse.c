/* Multiplies pruned weights with patches that lie back to back. Each channel has the number of its runs in two bytes,
 * and then each run: how far it starts after the one before, in a byte, and its weights. */
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_sparse
#define FIRN_SELF_TILE firn_sparse_tile
#define FIRN_DEPTH 16
#define FIRN_RUN 1    /* weights */
#define FIRN_PIXELS 6 /* at a time */

FIRN_INLINE void FIRN_SELF_TILE(const firn_tile_layer* layer, const int8_t* patches, int8_t* output,
                                const int32_t pixels) {
  const int8_t* runs = layer->weights;
  for (int32_t channel = 0; channel < layer->channels; ++channel) {
    const int8_t* const end = runs + 2 + ((uint8_t)runs[0] + 256 * (uint8_t)runs[1]) * (1 + FIRN_RUN);
    const int8_t* x = patches;
    int32_t sums[FIRN_PIXELS], results[FIRN_PIXELS];
    FIRN_UNROLL(8)
    for (int32_t pixel = 0; pixel < pixels; ++pixel) sums[pixel] = layer->biases[channel];
    FIRN_UNROLL(FIRN_RUN > 1 ? 1 : 4)
    for (runs += 2; runs != end; runs += 1 + FIRN_RUN) {
      x += (uint8_t)runs[0];
      FIRN_UNROLL(4)
      for (int32_t i = 0; i < FIRN_RUN; ++i) {
        FIRN_UNROLL(8)
        for (int32_t pixel = 0; pixel < pixels; ++pixel) sums[pixel] += x[pixel * FIRN_DEPTH + i] * runs[1 + i];
      }
    }
    /* Copied, so that the sums above can stay in registers. */
    FIRN_UNROLL(8)
    for (int32_t pixel = 0; pixel < pixels; ++pixel) results[pixel] = sums[pixel];
    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      output[pixel * layer->output_stride + channel] = firn_requantize(&layer->scaling, results[pixel], channel);
    }
  }
}

FIRN_KERNEL void FIRN_SELF(const firn_tile_layer* layer, const int8_t* patches, int8_t* output, int32_t pixels) {
  for (int32_t done = 0; done < pixels;) {
    const int32_t count = pixels - done >= FIRN_PIXELS ? FIRN_PIXELS : 1;
    if (count > 1) {
      FIRN_SELF_TILE(layer, patches + done * FIRN_DEPTH, output + done * layer->output_stride, FIRN_PIXELS);
    } else {
      FIRN_SELF_TILE(layer, patches + done * FIRN_DEPTH, output + done * layer->output_stride, 1);
    }
    done += count;
  }
}
