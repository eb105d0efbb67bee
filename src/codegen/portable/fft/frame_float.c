/* Multiplies a frame by the window. Returns the power of two that the results stand for, which is none. */
#include "portable/fft/float.c.h"

#define FIRN_SELF firn_frame_float
#define FIRN_SAMPLE float

FIRN_KERNEL int32_t FIRN_SELF(const firn_spectrogram* layer, const FIRN_SAMPLE* samples, float* frame) {
  const float* const window = (const float*)layer->window;
  const int32_t size = layer->frame_size;
  FIRN_UNROLL(4)
  for (int32_t i = 0; i < size; ++i) frame[i] = (float)samples[i] * window[i];
  return 0;
}
