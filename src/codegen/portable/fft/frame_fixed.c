/* Multiplies a frame by the window, with its loudest sample at full scale, so a quiet frame is as exact as a loud one.
   The window's integers add up to less than 2^31. Returns the power of two that the results stand for. */
#include "portable/fft/fixed.c.h"

#define FIRN_SELF firn_frame_fixed
#define FIRN_SELF_ROOM firn_headroom

/* By how many bits all samples can be shifted up in a word. x ^ x << 1 has its highest 1 where the sign's copies end.
 */
FIRN_INLINE int32_t FIRN_SELF_ROOM(const int16_t* samples, int32_t size) {
  uint32_t changes = 2;
  int32_t i = 0;
#if defined(__ARM_FEATURE_UNALIGNED)
  /* Two at a time. What one spills into the lowest bit of the other is below the 2. */
  FIRN_UNROLL(8)
  for (; i + 1 < size; i += 2) {
    uint32_t pair;
    memcpy(&pair, samples + i, sizeof pair);
    changes |= pair ^ pair << 1;
  }
  changes |= changes >> 16;
#endif
  for (; i < size; ++i) changes |= (uint32_t)samples[i] ^ (uint32_t)samples[i] << 1;
  return firn_leading_zeros(changes & 0xFFFF);
}

FIRN_KERNEL int32_t FIRN_SELF(const firn_spectrogram* layer, const int16_t* samples, int32_t* frame) {
  const int32_t* const window = (const int32_t*)layer->window;
  const int32_t size = layer->frame_size;
  const int32_t shift = FIRN_SELF_ROOM(samples, size);
  FIRN_UNROLL(8)
  for (int32_t i = 0; i < size; ++i) frame[i] = firn_high_word((int32_t)((uint32_t)samples[i] << shift), window[i]);
  return layer->exponent + 32 - shift;
}
