/* ops::Spectrogram, one frame at a time. The scratch holds the frame, and one more complex number for the last bin. */
#include "portable/fft/fft.c.h"

#define FIRN_SELF firn_spectrogram_of
#define FIRN_SELF_BINS firn_bins
#define FIRN_SELF_FINISH firn_finish_band
#define FIRN_SAMPLE float
#define FIRN_RESULT float
#define FIRN_LOWEST 0 /* of a quantized result, which only fixed point gives */
#define FIRN_COMPLEX 0
#define FIRN_POWER 0
#define FIRN_BANK 0
#define FIRN_LOGARITHM 0
/* From float.c.h or fixed.c.h, and the files of the frame and the passes. */
#define FIRN_REAL float
#define FIRN_TIMES firn_times_float
#define FIRN_FRAME(layer, samples, frame) ((void)(layer), (void)(samples), (void)(frame), 0)
#define FIRN_PASSES(z, cosines) ((void)(z), (void)(cosines))
#define FIRN_PART(x, exponent) (x)
#define FIRN_KEEP(bin, re, im) (*(bin) = (re) + (im))
#define FIRN_ENERGY(bin, exponent) ((void)(exponent), *(bin))
#define FIRN_BAND(z, places, weights, first, count, exponent) 0.0f
#define FIRN_LOG(x) (x)

/* Frequencies k and points - k of the complex transform give those of the even and of the odd samples, and so the
   same two of the real one. The halves that this takes are in the window. Energies stay in `z`. */
FIRN_KERNEL void FIRN_SELF_BINS(const firn_spectrogram* layer, FIRN_REAL* z, int32_t exponent, FIRN_RESULT* output) {
  const int32_t points = layer->points;
  const FIRN_REAL *cosines = (const FIRN_REAL*)layer->cosines, *sines = cosines + (points >> 1);
  const int16_t *rising = layer->places, *falling = rising + points;
  z[2 * points] = z[0], z[2 * points + 1] = z[1];
#if FIRN_COMPLEX
  float* mirrored = output + 2 * points;
#else
  (void)exponent, (void)output;
#endif
  for (;; ++rising, --falling, ++cosines, --sines) {
    FIRN_REAL *a = z + *rising, *b = z + *falling;
    FIRN_FORGET(a);
    FIRN_FORGET(b);
    const FIRN_REAL even_re = a[0] + b[0], even_im = a[1] - b[1], odd_re = a[1] + b[1], odd_im = b[0] - a[0];
    const FIRN_REAL cosine = *cosines, sine = *sines;
    const FIRN_REAL turned_re = FIRN_TIMES(odd_re, cosine) + FIRN_TIMES(odd_im, sine);
    const FIRN_REAL turned_im = FIRN_TIMES(odd_im, cosine) - FIRN_TIMES(odd_re, sine);
#if FIRN_COMPLEX
    output[0] = FIRN_PART(even_re + turned_re, exponent), output[1] = FIRN_PART(even_im + turned_im, exponent);
    mirrored[0] = FIRN_PART(even_re - turned_re, exponent), mirrored[1] = FIRN_PART(turned_im - even_im, exponent);
    output += 2, mirrored -= 2;
#else
    FIRN_KEEP(a, even_re + turned_re, even_im + turned_im);
    FIRN_KEEP(b, even_re - turned_re, turned_im - even_im);
#endif
    if (rising == falling) break;
  }
}

FIRN_INLINE FIRN_RESULT FIRN_SELF_FINISH(const firn_spectrogram* layer, float x) {
  (void)layer;
#if FIRN_LOGARITHM
  x += layer->offset;
  x = FIRN_LOG(x < layer->floor ? layer->floor : x);
#endif
#if FIRN_LOWEST
  const int32_t steps = firn_round_halves(x * layer->half_steps);
  return (FIRN_RESULT)firn_clamp(steps + layer->zero_point, FIRN_LOWEST, -1 - FIRN_LOWEST);
#else
  return x;
#endif
}

FIRN_KERNEL void FIRN_SELF(const firn_spectrogram* layer, const FIRN_SAMPLE* input, FIRN_RESULT* output,
                           void* scratch) {
  FIRN_REAL* const z = (FIRN_REAL*)scratch;
  for (int32_t signal = 0; signal < layer->signals; ++signal, input += layer->samples) {
    for (int32_t frame = 0; frame < layer->frames; ++frame) {
      const int32_t exponent = FIRN_FRAME(layer, input + frame * layer->hop, z) * (1 + FIRN_POWER);
      /* The volatile keeps compilers from calling a memset that goes byte by byte. */
      for (int32_t i = layer->frame_size; i < 2 * layer->points; ++i) ((volatile FIRN_REAL*)z)[i] = 0;
      FIRN_PASSES(z, (const FIRN_REAL*)layer->cosines);
      FIRN_SELF_BINS(layer, z, exponent, output);
#if FIRN_COMPLEX
      output += 2 * (layer->points + 1);
#elif FIRN_BANK
      int32_t first = 0;
      for (const int16_t* band = layer->band_bins; band < layer->band_bins + 3 * layer->bands; band += 3) {
        const int16_t* const places = layer->places + band[0];
        *output++ = FIRN_SELF_FINISH(layer, FIRN_BAND(z, places, layer->weights, first, band[1], exponent + band[2]));
        first += band[1];
      }
#else
      for (int32_t k = 0; k <= layer->points; ++k) {
        *output++ = FIRN_SELF_FINISH(layer, FIRN_ENERGY(z + layer->places[k], exponent));
      }
#endif
    }
  }
}
