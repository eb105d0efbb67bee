/* What the parts of a spectrogram share. Each is written for FIRN_REAL, which is float, or int32_t in fixed point.
   A frame of integers is scaled once so that no sum can overflow, and factors are then fractions of 2^31.

   A pass of the complex FFT works in place on FIRN_POINTS numbers, and a butterfly's inputs are FIRN_SPAN apart. As
   constants, those free the registers that the butterflies need. */
#pragma once

#include "common.c.h"

typedef struct {
  int32_t signals, samples, frames, hop, frame_size;
  int32_t points;   /* half the transform's length: a pair of samples is one complex number */
  int32_t exponent; /* in fixed point, the power of two that the window's integers stand for */
  const void* window;
  const void* cosines;   /* cos(pi i / points), for i from 0 to `points` */
  const int16_t* places; /* where the passes leave each bin, in words */
  int32_t bands;
  const int16_t* band_bins; /* of each band: the first bin, the number of bins, and its weights' power of two */
  const void* weights;      /* float, or uint16_t in fixed point */
  float offset, floor;      /* of the logarithm */
  float half_steps;         /* of a quantized result, in each unit */
  int32_t zero_point;
} firn_spectrogram;

/* Thumb-1 multiplies to 32 bits only, and its library's long product is slow. */
#if defined(__thumb__) && !defined(__thumb2__)
#define FIRN_SHORT_MULTIPLY 1
#else
#define FIRN_SHORT_MULTIPLY 0
#endif

FIRN_INLINE int32_t firn_high_word(int32_t x, int32_t y) {
#if FIRN_SHORT_MULTIPLY
  const int32_t x_high = x >> 16, x_low = x & 0xFFFF, y_high = y >> 16, y_low = y & 0xFFFF;
  const int32_t middle = x_high * y_low + (int32_t)((uint32_t)x_low * (uint32_t)y_low >> 16);
  return x_high * y_high + (middle >> 16) + ((x_low * y_high + (middle & 0xFFFF)) >> 16);
#else
  return (int32_t)((int64_t)x * y >> 32);
#endif
}

FIRN_INLINE float firn_times_float(float x, float factor) { return x * factor; }
FIRN_INLINE int32_t firn_times_fixed(int32_t x, int32_t factor) { return 2 * firn_high_word(x, factor); }

/* Where the table has the cosine and the sine of pi angle / points, for an angle below 2 points. Beyond
   1.5 points, the sine's place goes through firn_cosine_at. */
FIRN_INLINE int32_t firn_cosine_at(int32_t angle, int32_t points) {
  return angle <= points ? angle : 2 * points - angle;
}
FIRN_INLINE int32_t firn_sine_at(int32_t angle, int32_t points) {
  const int32_t from_top = angle - (points >> 1);
  return from_top < 0 ? -from_top : from_top;
}
