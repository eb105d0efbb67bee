/* What the parts of a spectrogram share. Each is written for FIRN_REAL, which is float, or int32_t where there is no
   FPU. A frame of integers is scaled once so that no sum can overflow, and factors are then fractions of 2^31. */
#pragma once

#include "common.c.h"

/* One pass of a complex FFT of `points`, in place. `cosines` holds cos(pi i / points) for i from 0 to `points`. */
typedef struct {
  void (*run)(void* values, const void* cosines, int32_t points, int32_t span);
  int32_t span; /* between the inputs of a butterfly */
} firn_fft_pass;

typedef struct {
  int32_t signals, samples, frames, hop, frame_size;
  int32_t points;   /* half the transform's length: a pair of samples is one complex number */
  int32_t exponent; /* in fixed point, the power of two that the window's integers stand for */
  const void* window;
  const void* cosines;
  const firn_fft_pass* passes; /* the last has a span of 1 */
  const int16_t* order;        /* where the passes leave each frequency; points / 2 + 1 pairs of mirror images */
  int32_t bands;
  const int16_t* band_bins; /* the first bin and the number of bins of each band */
  const float* band_weights;
  float offset, floor;     /* of the logarithm */
  float steps;             /* of a quantized result, in each unit */
  float half_above_lowest; /* its zero point less its lowest value, plus 0.5 */
} firn_spectrogram;

FIRN_INLINE float firn_times_float(float x, float factor) { return x * factor; }

FIRN_INLINE int32_t firn_times_fixed(int32_t x, int32_t factor) {
#if defined(__thumb__) && !defined(__thumb2__)
  /* Thumb-1 multiplies to 32 bits only. The low halves' product is at most 2 in the result. */
  const int32_t x_high = x >> 16, factor_high = factor >> 16;
  return (int32_t)((uint32_t)(x_high * factor_high) * 2u + (uint32_t)((x_high * (factor & 0xFFFF)) >> 15) +
                   (uint32_t)(((x & 0xFFFF) * factor_high) >> 15));
#else
  return (int32_t)(((int64_t)x * factor + 0x40000000) >> 31);
#endif
}

/* Where the table has the cosine and the sine of pi angle / points, for an angle below 2 points. Beyond
   1.5 points, the sine's place goes through firn_cosine_at. */
FIRN_INLINE int32_t firn_cosine_at(int32_t angle, int32_t points) {
  return angle <= points ? angle : 2 * points - angle;
}
FIRN_INLINE int32_t firn_sine_at(int32_t angle, int32_t points) {
  const int32_t from_top = angle - (points >> 1);
  return from_top < 0 ? -from_top : from_top;
}
