/* Multiplies a frame by the window, with its loudest sample at full scale, so a quiet frame is as exact as a loud one.
   The window's integers add up to less than 2^30. Returns the power of two that the results stand for. */
#include "portable/fft/fixed.c.h"

#define FIRN_SELF firn_frame_fixed

FIRN_INLINE int32_t FIRN_SELF(const firn_spectrogram* layer, const int16_t* samples, int32_t* frame) {
  const int32_t* const window = (const int32_t*)layer->window;
  const int32_t size = layer->frame_size, length = 2 * layer->points;
  uint32_t loudest = 1;
  for (int32_t i = 0; i < size; ++i) loudest |= firn_size_of_fixed(samples[i]);
  const int32_t shift = firn_leading_zeros(loudest) - 1;
  for (int32_t i = 0; i < size; ++i) frame[i] = firn_times_fixed((int32_t)((uint32_t)samples[i] << shift), window[i]);
  for (int32_t i = size; i < length; ++i) frame[i] = 0;
  return layer->exponent + 31 - shift;
}
