/* Multiplies float patches that lie back to back with the weights of one group, without an FPU. */
#include "scalar/soft_float.c.h"

#define FIRN_SELF firn_soft_float
#define FIRN_SELF_DOT firn_soft_float_dot
#define FIRN_LONG_MULTIPLY 0
#define FIRN_DOWN 1
#define FIRN_CLAMPS 0

FIRN_KERNEL float FIRN_SELF_DOT(const float* x, const float* w, int32_t count) {
  float sum = 0.0f;
  if (firn_soft_dot(x, w, FIRN_DOWN, count, FIRN_LONG_MULTIPLY, &sum)) return sum;
  for (int32_t i = 0; i < count; ++i) sum += x[i] * w[i * FIRN_DOWN];
  return sum;
}

FIRN_KERNEL void FIRN_SELF(const firn_soft_layer* layer, const float* weights, int32_t group, const float* patches,
                           float* output, int32_t pixels) {
  const int32_t first = group * layer->channels;
  for (; pixels > 0; --pixels, patches += layer->depth, output += layer->output_stride) {
    for (int32_t i = 0; i < layer->channels; ++i) {
      float sum = FIRN_SELF_DOT(patches, weights + (first + i) * layer->across, layer->depth);
      if (layer->biases != NULL) sum += layer->biases[first + i];
      if (FIRN_CLAMPS) sum = sum < layer->low ? layer->low : sum > layer->high ? layer->high : sum;
      output[i] = sum;
    }
  }
}
