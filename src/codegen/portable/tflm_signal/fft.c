/* A real FFT through a complex one of half the length, in the output's memory. It rounds as TFLM's does. */
#include "common.c.h"

#define FIRN_SELF firn_signal_fft
#define FIRN_SELF_POINT firn_signal_fft_point
#define FIRN_SELF_ROUND firn_signal_fft_round
#define FIRN_SELF_HALF firn_signal_fft_half
#define FIRN_SELF_OF firn_signal_fft_of
#define FIRN_SELF_LOAD firn_signal_fft_load
#define FIRN_SELF_STORE firn_signal_fft_store
#define FIRN_SELF_ADD firn_signal_fft_add
#define FIRN_SELF_SUB firn_signal_fft_sub
#define FIRN_SELF_MIRROR firn_signal_fft_mirror
#define FIRN_SELF_SCALE firn_signal_fft_scale
#define FIRN_SELF_TURN firn_signal_fft_turn
#define FIRN_SELF_SHRINK firn_signal_fft_shrink
#define FIRN_SELF_STORE_BOTH firn_signal_fft_store_both
#define FIRN_SELF_STAGE firn_signal_fft_stage
#define FIRN_SELF_STAGES firn_signal_fft_stages
#define FIRN_T int16_t
#define FIRN_SUM uint32_t
#define FIRN_FRACTION_BITS 15
#define FIRN_POINTS 256
#define FIRN_HAS_RADIX_2 0
#define FIRN_INVERSE 0

typedef struct {
  FIRN_T re, im;
} FIRN_SELF_POINT;

#if FIRN_FRACTION_BITS
/* Sums are unsigned, so that they wrap. Each stage first divides by its radix. */
FIRN_INLINE FIRN_T FIRN_SELF_ROUND(FIRN_SUM x) {
  return (FIRN_T)((x + ((FIRN_SUM)1 << (FIRN_FRACTION_BITS - 1))) >> FIRN_FRACTION_BITS);
}
FIRN_INLINE FIRN_T FIRN_SELF_HALF(FIRN_SUM x) { return (FIRN_T)((int32_t)x >> 1); }
#else
FIRN_INLINE FIRN_T FIRN_SELF_ROUND(FIRN_SUM x) { return x; }
FIRN_INLINE FIRN_T FIRN_SELF_HALF(FIRN_SUM x) { return x * 0.5f; }
#endif

FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_OF(FIRN_SUM re, FIRN_SUM im) {
  FIRN_SELF_POINT z;
  z.re = (FIRN_T)re;
  z.im = (FIRN_T)im;
  return z;
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_LOAD(const FIRN_T* pairs, int32_t i) {
  return FIRN_SELF_OF((FIRN_SUM)pairs[2 * i], (FIRN_SUM)pairs[2 * i + 1]);
}
FIRN_INLINE void FIRN_SELF_STORE(FIRN_T* pairs, int32_t i, FIRN_SELF_POINT z) {
  pairs[2 * i] = z.re;
  pairs[2 * i + 1] = z.im;
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_ADD(FIRN_SELF_POINT a, FIRN_SELF_POINT b) {
  return FIRN_SELF_OF((FIRN_SUM)a.re + (FIRN_SUM)b.re, (FIRN_SUM)a.im + (FIRN_SUM)b.im);
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_SUB(FIRN_SELF_POINT a, FIRN_SELF_POINT b) {
  return FIRN_SELF_OF((FIRN_SUM)a.re - (FIRN_SUM)b.re, (FIRN_SUM)a.im - (FIRN_SUM)b.im);
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_MIRROR(FIRN_SELF_POINT z) {
  return FIRN_SELF_OF((FIRN_SUM)z.re, 0 - (FIRN_SUM)z.im);
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_SCALE(FIRN_SELF_POINT z, FIRN_T factor) {
  z.re = FIRN_SELF_ROUND((FIRN_SUM)z.re * (FIRN_SUM)factor);
  z.im = FIRN_SELF_ROUND((FIRN_SUM)z.im * (FIRN_SUM)factor);
  return z;
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_TURN(FIRN_SELF_POINT z, FIRN_SELF_POINT by) {
  FIRN_SELF_POINT product;
  product.re = FIRN_SELF_ROUND((FIRN_SUM)z.re * (FIRN_SUM)by.re - (FIRN_SUM)z.im * (FIRN_SUM)by.im);
  product.im = FIRN_SELF_ROUND((FIRN_SUM)z.re * (FIRN_SUM)by.im + (FIRN_SUM)z.im * (FIRN_SUM)by.re);
  return product;
}
FIRN_INLINE FIRN_SELF_POINT FIRN_SELF_SHRINK(FIRN_SELF_POINT z, int32_t radix) {
  return FIRN_FRACTION_BITS ? FIRN_SELF_SCALE(z, (FIRN_T)((int32_t)((1u << FIRN_FRACTION_BITS) - 1) / radix)) : z;
}
/* Stores middle + i side and middle - i side. */
FIRN_INLINE void FIRN_SELF_STORE_BOTH(FIRN_T* x, int32_t plus, int32_t minus, FIRN_SELF_POINT middle,
                                      FIRN_SELF_POINT side) {
  side = FIRN_SELF_OF(0 - (FIRN_SUM)side.im, (FIRN_SUM)side.re);
  FIRN_SELF_STORE(x, plus, FIRN_SELF_ADD(middle, side));
  FIRN_SELF_STORE(x, minus, FIRN_SELF_SUB(middle, side));
}

/* Joins `radix` transforms of `span` points each, `blocks` times. */
FIRN_INLINE void FIRN_SELF_STAGE(const FIRN_T* twiddles, FIRN_T* x, int32_t radix, int32_t span, int32_t blocks) {
  for (int32_t block = 0; block < blocks; ++block, x += 2 * span * (radix - 1)) {
    for (int32_t i = 0; i < span; ++i, x += 2) {
      FIRN_SELF_POINT v[5];
      v[0] = v[1] = v[2] = v[3] = v[4] = FIRN_SELF_SHRINK(FIRN_SELF_LOAD(x, 0), radix);
      FIRN_UNROLL(4)
      for (int32_t q = 1; q < radix; ++q) {
        v[q] = FIRN_SELF_TURN(FIRN_SELF_SHRINK(FIRN_SELF_LOAD(x, q * span), radix),
                              FIRN_SELF_LOAD(twiddles, q * i * blocks));
      }
      if (radix == 2) {
        FIRN_SELF_STORE(x, 0, FIRN_SELF_ADD(v[0], v[1]));
        FIRN_SELF_STORE(x, span, FIRN_SELF_SUB(v[0], v[1]));
      } else if (radix == 4) {
        const FIRN_SELF_POINT even = FIRN_SELF_ADD(v[0], v[2]), odd = FIRN_SELF_ADD(v[1], v[3]);
        FIRN_SELF_STORE(x, 0, FIRN_SELF_ADD(even, odd));
        FIRN_SELF_STORE(x, 2 * span, FIRN_SELF_SUB(even, odd));
        FIRN_SELF_STORE_BOTH(x, FIRN_INVERSE ? span : 3 * span, FIRN_INVERSE ? 3 * span : span,
                             FIRN_SELF_SUB(v[0], v[2]), FIRN_SELF_SUB(v[1], v[3]));
      } else if (radix == 3) {
        FIRN_SELF_POINT sum = FIRN_SELF_ADD(v[1], v[2]);
        FIRN_SELF_STORE(x, 0, FIRN_SELF_ADD(v[0], sum));
        sum.re = FIRN_SELF_HALF((FIRN_SUM)sum.re);
        sum.im = FIRN_SELF_HALF((FIRN_SUM)sum.im);
        FIRN_SELF_STORE_BOTH(x, span, 2 * span, FIRN_SELF_SUB(v[0], sum),
                             FIRN_SELF_SCALE(FIRN_SELF_SUB(v[1], v[2]), twiddles[2 * span * blocks + 1]));
      } else {
        const FIRN_SELF_POINT root = FIRN_SELF_LOAD(twiddles, span * blocks),
                              square = FIRN_SELF_LOAD(twiddles, 2 * span * blocks);
        const FIRN_SELF_POINT outer = FIRN_SELF_ADD(v[1], v[4]), inner = FIRN_SELF_ADD(v[2], v[3]);
        const FIRN_SELF_POINT wide = FIRN_SELF_SUB(v[1], v[4]), narrow = FIRN_SELF_SUB(v[2], v[3]);
        FIRN_SELF_STORE(x, 0, FIRN_SELF_ADD(v[0], FIRN_SELF_ADD(outer, inner)));
        FIRN_SELF_STORE_BOTH(
            x, span, 4 * span,
            FIRN_SELF_ADD(FIRN_SELF_ADD(v[0], FIRN_SELF_SCALE(outer, root.re)), FIRN_SELF_SCALE(inner, square.re)),
            FIRN_SELF_ADD(FIRN_SELF_SCALE(wide, root.im), FIRN_SELF_SCALE(narrow, square.im)));
        FIRN_SELF_STORE_BOTH(
            x, 2 * span, 3 * span,
            FIRN_SELF_ADD(FIRN_SELF_ADD(v[0], FIRN_SELF_SCALE(outer, square.re)), FIRN_SELF_SCALE(inner, root.re)),
            FIRN_SELF_SUB(FIRN_SELF_SCALE(wide, square.im), FIRN_SELF_SCALE(narrow, root.im)));
      }
    }
  }
}

FIRN_INLINE void FIRN_SELF_STAGES(const FIRN_T* twiddles, FIRN_T* x) {
  int32_t span = 1, blocks = FIRN_POINTS;
  for (; FIRN_POINTS % 5 == 0 && blocks % 5 == 0; span *= 5) FIRN_SELF_STAGE(twiddles, x, 5, span, blocks /= 5);
  for (; FIRN_POINTS % 3 == 0 && blocks % 3 == 0; span *= 3) FIRN_SELF_STAGE(twiddles, x, 3, span, blocks /= 3);
  if (FIRN_HAS_RADIX_2) {
    FIRN_SELF_STAGE(twiddles, x, 2, span, blocks /= 2);
    span *= 2;
  }
  for (; FIRN_POINTS % 4 == 0 && blocks > 1; span *= 4) FIRN_SELF_STAGE(twiddles, x, 4, span, blocks /= 4);
}

FIRN_KERNEL void FIRN_SELF(const int16_t* places, const FIRN_T* twiddles, const FIRN_T* split_twiddles,
                           const FIRN_T* input, FIRN_T* x, int32_t rows, int32_t width) {
  for (; rows > 0; --rows, input += width, x += 2 * FIRN_POINTS + (FIRN_INVERSE ? 0 : 2)) {
#if FIRN_INVERSE
    const FIRN_T* spectrum = input;
    const FIRN_SUM first = (FIRN_SUM)input[0], last = (FIRN_SUM)input[2 * FIRN_POINTS];
    FIRN_SELF_STORE(x, 0, FIRN_SELF_SHRINK(FIRN_SELF_OF(first + last, first - last), 2));
#else
    const FIRN_T* spectrum = x;
    for (int32_t i = 0; i < 2 * FIRN_POINTS; ++i) x[2 * places[i >> 1] + (i & 1)] = i < width ? input[i] : (FIRN_T)0;
    FIRN_SELF_STAGES(twiddles, x);
    const FIRN_SELF_POINT mean = FIRN_SELF_SHRINK(FIRN_SELF_LOAD(x, 0), 2);
    FIRN_SELF_STORE(x, 0, FIRN_SELF_OF((FIRN_SUM)mean.re + (FIRN_SUM)mean.im, 0));
    FIRN_SELF_STORE(x, FIRN_POINTS, FIRN_SELF_OF((FIRN_SUM)mean.re - (FIRN_SUM)mean.im, 0));
#endif
    /* Between the spectrum of the real signal, and that of its even and odd samples as one complex signal. */
    for (int32_t k = 1, opposite = FIRN_POINTS - 1; k <= opposite; ++k, --opposite) {
      const FIRN_SELF_POINT a = FIRN_SELF_SHRINK(FIRN_SELF_LOAD(spectrum, k), 2);
      const FIRN_SELF_POINT b = FIRN_SELF_SHRINK(FIRN_SELF_MIRROR(FIRN_SELF_LOAD(spectrum, opposite)), 2);
      const FIRN_SELF_POINT even = FIRN_SELF_ADD(a, b);
      const FIRN_SELF_POINT odd = FIRN_SELF_TURN(FIRN_SELF_SUB(a, b), FIRN_SELF_LOAD(split_twiddles, k - 1));
#if FIRN_INVERSE
      FIRN_SELF_STORE(x, places[k], FIRN_SELF_ADD(even, odd));
      FIRN_SELF_STORE(x, places[opposite], FIRN_SELF_MIRROR(FIRN_SELF_SUB(even, odd)));
#else
      x[2 * k] = FIRN_SELF_HALF((FIRN_SUM)even.re + (FIRN_SUM)odd.re);
      x[2 * k + 1] = FIRN_SELF_HALF((FIRN_SUM)even.im + (FIRN_SUM)odd.im);
      x[2 * opposite] = FIRN_SELF_HALF((FIRN_SUM)even.re - (FIRN_SUM)odd.re);
      x[2 * opposite + 1] = FIRN_SELF_HALF((FIRN_SUM)odd.im - (FIRN_SUM)even.im);
#endif
    }
#if FIRN_INVERSE
    FIRN_SELF_STAGES(twiddles, x);
#endif
#if FIRN_INVERSE && !FIRN_FRACTION_BITS
    for (int32_t i = 0; i < 2 * FIRN_POINTS; ++i) x[i] /= 2 * FIRN_POINTS;
#endif
  }
}
