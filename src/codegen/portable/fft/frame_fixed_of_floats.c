/* As frame_fixed.c, for samples that are floats. It takes them apart with integers, and so needs no FPU. */
#include "portable/fft/fixed.c.h"

#define FIRN_SELF firn_frame_fixed_of_floats

FIRN_KERNEL int32_t FIRN_SELF(const firn_spectrogram* layer, const float* samples, int32_t* frame) {
  const int32_t* const window = (const int32_t*)layer->window;
  const int32_t size = layer->frame_size;
  int32_t top = 0;
  for (int32_t i = 0; i < size; ++i) top = firn_max(top, (int32_t)(firn_bits_of_float(samples[i]) << 1 >> 24));
  for (int32_t i = 0; i < size; ++i) {
    const uint32_t bits = firn_bits_of_float(samples[i]);
    const int32_t field = (int32_t)(bits << 1 >> 24);
    const int32_t scaled = field == 0 ? 0 : (int32_t)((bits << 8 | 0x80000000u) >> 1 >> firn_min(top - field, 31));
    frame[i] = firn_high_word(bits >> 31 ? -scaled : scaled, window[i]);
  }
  return layer->exponent + 32 + top - 157;
}
