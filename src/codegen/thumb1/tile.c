/* Multiplies the weights of one group with patches that lie back to back, two patches at a time. */
#include "thumb1/layer.c.h"

#define FIRN_SELF firn_thumb1_tile
#define FIRN_PAIR(a, b, words, depth) ((void)(a), (void)(b), (uint64_t)0)
#define FIRN_PRODUCTS(weights, words, sums, end) (void)(end)
#define FIRN_OUTPUTS(layer, sums, output, correction) (void)(correction)

/* `words` has room for the depth, two sums for each channel, both rounded up to four, and one more. */
FIRN_KERNEL void FIRN_SELF(const firn_thumb1_layer* layer, const int8_t* patches, int8_t* output, int32_t pixels,
                           uint32_t* words) {
  int32_t* const sums = (int32_t*)words + ((layer->depth + 3) & ~3);
  const int32_t* const end = sums + 2 * ((layer->channels + 3) & ~3);
  for (;;) {
    const int8_t* const second = pixels > 1 ? patches + layer->depth : patches;
    const uint64_t totals = FIRN_PAIR(patches, second, words, layer->depth);
    FIRN_PRODUCTS(layer->weights, words, sums, end);
    FIRN_OUTPUTS(layer, sums, output, (int32_t)(0 - 128 * (uint32_t)totals));
    if (--pixels == 0) return;
    output += layer->output_stride;
    FIRN_OUTPUTS(layer, sums + 1, output, (int32_t)(0 - 128 * (uint32_t)(totals >> 32)));
    if (--pixels == 0) return;
    output += layer->output_stride;
    patches = second + layer->depth;
  }
}
