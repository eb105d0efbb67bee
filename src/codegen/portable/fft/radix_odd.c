/* A pass of an odd radix. Inputs q and radix - q meet one cosine and opposite sines, and so do the results. */
#include "portable/fft/fft.c.h"

#define FIRN_SELF firn_fft_radix_odd
#define FIRN_SELF_STORE firn_fft_turn_and_store
#define FIRN_REAL float
#define FIRN_TIMES firn_times_float
#define FIRN_RADIX 3
#define FIRN_POINTS 6
#define FIRN_SPAN 2
#define FIRN_HALF (FIRN_RADIX / 2)

FIRN_INLINE void FIRN_SELF_STORE(FIRN_REAL* to, FIRN_REAL re, FIRN_REAL im, const FIRN_REAL* table, int32_t angle,
                                 int32_t points) {
  const FIRN_REAL cosine = table[firn_cosine_at(angle, points)];
  const FIRN_REAL sine = table[firn_cosine_at(firn_sine_at(angle, points), points)];
  to[0] = FIRN_TIMES(re, cosine) + FIRN_TIMES(im, sine);
  to[1] = FIRN_TIMES(im, cosine) - FIRN_TIMES(re, sine);
}

FIRN_KERNEL void FIRN_SELF(FIRN_REAL* values, const FIRN_REAL* table) {
  const int32_t points = FIRN_POINTS, span = FIRN_SPAN;
  const int32_t step = 2 * span, pace = 2 * points / (FIRN_RADIX * span);
  FIRN_REAL root_cosine[FIRN_RADIX], root_sine[FIRN_RADIX];
  FIRN_UNROLL(5)
  for (int32_t q = 0; q < FIRN_RADIX; ++q) {
    root_cosine[q] = table[firn_cosine_at(q * span * pace, points)];
    root_sine[q] = table[firn_cosine_at(firn_sine_at(q * span * pace, points), points)];
  }
  for (int32_t first = 0, angle = 0; first < step; first += 2, angle += pace) {
    for (int32_t at = first; at < 2 * points; at += FIRN_RADIX * step) {
      FIRN_REAL* const z = values + at;
      const FIRN_REAL first_re = z[0], first_im = z[1];
      FIRN_REAL sum_re[FIRN_HALF], sum_im[FIRN_HALF], gap_re[FIRN_HALF], gap_im[FIRN_HALF];
      FIRN_REAL total_re = first_re, total_im = first_im;
      FIRN_UNROLL(2)
      for (int32_t q = 0; q < FIRN_HALF; ++q) {
        const FIRN_REAL *const a = z + (q + 1) * step, *const b = z + (FIRN_RADIX - 1 - q) * step;
        sum_re[q] = a[0] + b[0], sum_im[q] = a[1] + b[1], gap_re[q] = a[0] - b[0], gap_im[q] = a[1] - b[1];
        total_re += sum_re[q], total_im += sum_im[q];
      }
      z[0] = total_re, z[1] = total_im;
      FIRN_UNROLL(2)
      for (int32_t k = 1; k <= FIRN_HALF; ++k) {
        FIRN_REAL re = first_re, im = first_im, cross_re = 0, cross_im = 0;
        FIRN_UNROLL(2)
        for (int32_t q = 0; q < FIRN_HALF; ++q) {
          const int32_t root = k * (q + 1) % FIRN_RADIX;
          re += FIRN_TIMES(sum_re[q], root_cosine[root]), im += FIRN_TIMES(sum_im[q], root_cosine[root]);
          cross_re += FIRN_TIMES(gap_im[q], root_sine[root]), cross_im -= FIRN_TIMES(gap_re[q], root_sine[root]);
        }
        FIRN_SELF_STORE(z + k * step, re + cross_re, im + cross_im, table, k * angle, points);
        FIRN_SELF_STORE(z + (FIRN_RADIX - k) * step, re - cross_re, im - cross_im, table, (FIRN_RADIX - k) * angle,
                        points);
      }
    }
  }
}
