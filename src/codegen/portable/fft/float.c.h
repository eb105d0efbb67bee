/* The steps of a spectrogram around its FFT, in float. fixed.c.h has the same for integers. A bin's energy takes the
   place of its real part. */
#pragma once

#include <math.h>

#include "portable/fft/fft.c.h"

FIRN_INLINE float firn_part_float(float x, int32_t exponent) { return (void)exponent, x; }
FIRN_INLINE void firn_keep_power_float(float* bin, float re, float im) { *bin = re * re + im * im; }
FIRN_INLINE void firn_keep_magnitude_float(float* bin, float re, float im) { *bin = sqrtf(re * re + im * im); }
FIRN_INLINE float firn_energy_float(const float* bin, int32_t exponent) { return (void)exponent, *bin; }

FIRN_INLINE float firn_band_float(const float* z, const int16_t* places, const void* all_weights, int32_t first_weight,
                                  int32_t count, int32_t exponent) {
  const float* weights = (const float*)all_weights + first_weight;
  const float* const end = weights + count;
  float sum = 0.0f;
  do {
    sum += z[*places++] * *weights++;
  } while (weights != end);
  return (void)exponent, sum;
}

FIRN_INLINE float firn_log_float(float x) { return logf(x); }
