/* A pass of radix 4, by decimation in frequency. */
#include "portable/fft/fft.c.h"

#define FIRN_SELF firn_fft_radix_4
#define FIRN_SELF_BUTTERFLY firn_fft_butterfly
#define FIRN_REAL float
#define FIRN_TIMES firn_times_float
#define FIRN_POINTS 16
#define FIRN_SPAN 4

/* `turns` is null, or the cosine and sine by which to turn each result but the first. */
FIRN_INLINE void FIRN_SELF_BUTTERFLY(FIRN_REAL* a, const FIRN_REAL* turns) {
  FIRN_REAL *const b = a + 2 * FIRN_SPAN, *const c = b + 2 * FIRN_SPAN, *const d = c + 2 * FIRN_SPAN;
  const FIRN_REAL even_re = a[0] + c[0], even_im = a[1] + c[1], rest_re = a[0] - c[0], rest_im = a[1] - c[1];
  const FIRN_REAL odd_re = b[0] + d[0], odd_im = b[1] + d[1], cross_re = b[1] - d[1], cross_im = d[0] - b[0];
  const FIRN_REAL b_re = rest_re + cross_re, b_im = rest_im + cross_im;
  const FIRN_REAL c_re = even_re - odd_re, c_im = even_im - odd_im;
  const FIRN_REAL d_re = rest_re - cross_re, d_im = rest_im - cross_im;
  a[0] = even_re + odd_re, a[1] = even_im + odd_im;
  if (turns == NULL) {
    b[0] = b_re, b[1] = b_im, c[0] = c_re, c[1] = c_im, d[0] = d_re, d[1] = d_im;
    return;
  }
  b[0] = FIRN_TIMES(b_re, turns[0]) + FIRN_TIMES(b_im, turns[1]);
  b[1] = FIRN_TIMES(b_im, turns[0]) - FIRN_TIMES(b_re, turns[1]);
  c[0] = FIRN_TIMES(c_re, turns[2]) + FIRN_TIMES(c_im, turns[3]);
  c[1] = FIRN_TIMES(c_im, turns[2]) - FIRN_TIMES(c_re, turns[3]);
  d[0] = FIRN_TIMES(d_re, turns[4]) + FIRN_TIMES(d_im, turns[5]);
  d[1] = FIRN_TIMES(d_im, turns[4]) - FIRN_TIMES(d_re, turns[5]);
}

FIRN_KERNEL void FIRN_SELF(FIRN_REAL* z, const FIRN_REAL* table) {
  const int32_t block = 8 * FIRN_SPAN, pace = FIRN_POINTS / (2 * FIRN_SPAN);
  for (int32_t at = 0; at < 2 * FIRN_POINTS; at += block) FIRN_SELF_BUTTERFLY(z + at, NULL);
  for (int32_t angle = pace; angle < FIRN_POINTS / 2; angle += pace) {
    const FIRN_REAL turns[6] = {table[angle],
                                table[FIRN_POINTS / 2 - angle],
                                table[2 * angle],
                                table[firn_sine_at(2 * angle, FIRN_POINTS)],
                                table[firn_cosine_at(3 * angle, FIRN_POINTS)],
                                table[firn_sine_at(3 * angle, FIRN_POINTS)]};
    z += 2;
    FIRN_FORGET(z);
    for (int32_t at = 0; at < 2 * FIRN_POINTS; at += block) FIRN_SELF_BUTTERFLY(z + at, turns);
  }
}
