/* The steps of a spectrogram around its FFT, in float. fixed.c.h has the same for integers. */
#pragma once

#include <math.h>

#include "portable/fft/fft.c.h"

FIRN_INLINE float firn_bin_part_float(float x, int32_t exponent) { return (void)exponent, x; }
FIRN_INLINE float firn_bin_power_float(float re, float im, int32_t exponent) {
  return (void)exponent, re * re + im * im;
}
FIRN_INLINE float firn_bin_magnitude_float(float re, float im, int32_t exponent) {
  return sqrtf(firn_bin_power_float(re, im, exponent));
}

FIRN_INLINE float firn_band_float(const float* bins, const float* weights, int32_t count) {
  float sum = 0.0f;
  for (; count > 0; --count) sum += *bins++ * *weights++;
  return sum;
}

FIRN_INLINE float firn_band_log_float(float x) { return logf(x); }
