/* Functions of float elements, with their arithmetic in TFLM's order. */
#pragma once

#include <math.h>

#include "common.c.h"

FIRN_INLINE float firn_at_least(float x, float low) { return x < low ? low : x; }
FIRN_INLINE float firn_at_most(float x, float high) { return x > high ? high : x; }

FIRN_INLINE float firn_sigmoid(float x) {
  if (x > 16.619047f) return 1.0f;
  return x < -9.0f ? expf(x) : 1.0f / (1.0f + expf(-x));
}

FIRN_INLINE float firn_float_floor_mod(float a, float b) {
  const float rest = fmodf(a, b);
  return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

/* Toward zero and saturating; NaN gives 0. */
FIRN_INLINE int32_t firn_truncate(float x) {
  if (x >= 2147483648.0f) return INT32_MAX;
  if (x > -2147483648.0f) return (int32_t)x;
  return x < 0.0f ? INT32_MIN : 0;
}

/* To the nearest integer in [low, high], which holds 0. Ties go away from zero, and NaN gives 0. */
FIRN_INLINE int32_t firn_round_within(float x, int32_t low, int32_t high) {
  if (x >= (float)high) return high;
  if (!(x > (float)low)) return x < 0.0f ? low : 0;
  const int32_t halves = (int32_t)(x + x);
  return halves - halves / 2;
}

/* The same for any 32-bit result, with its zero point. */
FIRN_INLINE int32_t firn_round_double(double x, int32_t zero_point) {
  const double value = (isnan(x) ? 0.0 : round(x)) + zero_point;
  return value >= INT32_MAX ? INT32_MAX : value <= INT32_MIN ? INT32_MIN : (int32_t)value;
}
