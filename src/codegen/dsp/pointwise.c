/* Drives a 1x1 convolution, or a dense layer on several vectors. */
#include "dsp/patches.c.h"

#define FIRN_SELF firn_pointwise
#define FIRN_SCALED 0
#define FIRN_DEPTH depth /* a constant where the layer is shallow enough for that to pay */
#define FIRN_MULTIPLY(layer, patches, output, pixels) (void)(output)

FIRN_KERNEL void FIRN_SELF(const firn_dsp_layer* layer, int32_t depth, const int8_t* input, int8_t* output,
                           int32_t pixels, void* scratch) {
  uint32_t* const patches = (uint32_t*)scratch;
  (void)depth;
  for (; pixels > 0; pixels -= 3, output += 3 * layer->output_stride) {
    const int32_t count = firn_min(pixels, 3);
    uint32_t* patch = patches;
    do {
      firn_widen(patch, input, FIRN_DEPTH, FIRN_SCALED);
      input += FIRN_DEPTH;
    } while (++patch != patches + count);
    FIRN_MULTIPLY(layer, patches, output, count);
  }
}
