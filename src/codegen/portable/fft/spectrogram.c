/* ops::Spectrogram, one frame at a time. The scratch holds the frame, and then its bins unless they are the result. */
#include "portable/fft/fft.c.h"

#define FIRN_SELF firn_spectrogram_of
#define FIRN_SELF_STORE firn_store_bin
#define FIRN_SELF_BINS firn_bins
#define FIRN_SELF_FINISH firn_finish_band
#define FIRN_SAMPLE float
#define FIRN_RESULT float
#define FIRN_LOWEST 0 /* of a quantized result */
#define FIRN_COMPLEX 0
#define FIRN_BANK 0
#define FIRN_LOGARITHM 0
/* From float.c.h or fixed.c.h, and the frame's file. */
#define FIRN_REAL float
#define FIRN_TIMES firn_times_float
#define FIRN_FRAME(layer, samples, frame) ((void)(layer), (void)(samples), (void)(frame), 0)
#define FIRN_BIN(re, im, exponent) ((void)(exponent), (re) + (im))
#define FIRN_BAND(bins, weights, count) 0.0f
#define FIRN_LOG(x) (x)

FIRN_INLINE void FIRN_SELF_STORE(float* bins, int32_t k, FIRN_REAL re, FIRN_REAL im, int32_t exponent) {
#if FIRN_COMPLEX
  bins[2 * k] = FIRN_BIN(re, 0, exponent), bins[2 * k + 1] = FIRN_BIN(im, 0, exponent);
#else
  bins[k] = FIRN_BIN(re, im, exponent);
#endif
}

/* Frequencies k and points - k of the complex transform give those of the even and of the odd samples, and so the
   same two of the real one. The halves that this takes are in the window. */
FIRN_KERNEL void FIRN_SELF_BINS(const firn_spectrogram* layer, const FIRN_REAL* z, int32_t exponent, float* bins) {
  const FIRN_REAL* const table = (const FIRN_REAL*)layer->cosines;
  const int16_t* order = layer->order;
  const int32_t points = layer->points;
  for (int32_t k = 0; k <= points >> 1; ++k, order += 2) {
    const FIRN_REAL *const a = z + order[0], *const b = z + order[1];
    const FIRN_REAL even_re = a[0] + b[0], even_im = a[1] - b[1], odd_re = a[1] + b[1], odd_im = b[0] - a[0];
    const FIRN_REAL cosine = table[k], sine = table[(points >> 1) - k];
    const FIRN_REAL turned_re = FIRN_TIMES(odd_re, cosine) + FIRN_TIMES(odd_im, sine);
    const FIRN_REAL turned_im = FIRN_TIMES(odd_im, cosine) - FIRN_TIMES(odd_re, sine);
    FIRN_SELF_STORE(bins, k, even_re + turned_re, even_im + turned_im, exponent);
    FIRN_SELF_STORE(bins, points - k, even_re - turned_re, turned_im - even_im, exponent);
  }
}

FIRN_INLINE FIRN_RESULT FIRN_SELF_FINISH(const firn_spectrogram* layer, float x) {
  (void)layer;
#if FIRN_LOGARITHM
  x += layer->offset;
  x = FIRN_LOG(x < layer->floor ? layer->floor : x);
#endif
#if FIRN_LOWEST
  /* Counted from the lowest value, so that cutting off the fraction rounds. */
  x = x * layer->steps + layer->half_above_lowest;
  return (FIRN_RESULT)(FIRN_LOWEST + (x > 0.0f ? (x < -2.0f * FIRN_LOWEST ? (int32_t)x : -2 * FIRN_LOWEST - 1) : 0));
#else
  return x;
#endif
}

FIRN_KERNEL void FIRN_SELF(const firn_spectrogram* layer, const FIRN_SAMPLE* input, FIRN_RESULT* output,
                           void* scratch) {
  FIRN_REAL* const z = (FIRN_REAL*)scratch;
  for (int32_t signal = 0; signal < layer->signals; ++signal, input += layer->samples) {
    for (int32_t frame = 0; frame < layer->frames; ++frame) {
      const int32_t exponent = FIRN_FRAME(layer, input + frame * layer->hop, z);
      const firn_fft_pass* pass = layer->passes;
      do {
        pass->run(z, layer->cosines, layer->points, pass->span);
      } while (pass++->span > 1);
#if FIRN_BANK || FIRN_LOGARITHM || FIRN_LOWEST
      float* const bins = (float*)scratch + 2 * layer->points;
      FIRN_SELF_BINS(layer, z, exponent, bins);
#if FIRN_BANK
      const float* weights = layer->band_weights;
      for (const int16_t* band = layer->band_bins; band < layer->band_bins + 2 * layer->bands; band += 2) {
        *output++ = FIRN_SELF_FINISH(layer, FIRN_BAND(bins + band[0], weights, band[1]));
        weights += band[1];
      }
#else
      for (int32_t k = 0; k <= layer->points; ++k) *output++ = FIRN_SELF_FINISH(layer, bins[k]);
#endif
#else
      FIRN_SELF_BINS(layer, z, exponent, output);
      output += (layer->points + 1) * (1 + FIRN_COMPLEX);
#endif
    }
  }
}
