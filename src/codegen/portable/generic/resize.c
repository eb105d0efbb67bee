/* Resizes images by tables of where each row and column comes from. */
#include "portable/generic/runs.c.h"

#define FIRN_SELF firn_resize
#define FIRN_TYPE float
/* 0: nearest. 1: bilinear in float. 2: bilinear, with fractions in units of 1/1024. */
#define FIRN_KIND 1
#define FIRN_CHANNELS 4
#define FIRN_INDEX int16_t
#define FIRN_FRACTION float

/* `layout` holds the input's height and width, then the output's. The tables list the rows, then the columns:
   one source for each if nearest, else two and a fraction. */
FIRN_KERNEL void FIRN_SELF(const int32_t* layout, const FIRN_INDEX* sources,
#if FIRN_KIND != 0
                           const FIRN_FRACTION* fractions,
#endif
                           const FIRN_TYPE* input, FIRN_TYPE* output, int32_t count) {
  const int32_t height = layout[2], end = height + layout[3], channels = FIRN_CHANNELS, row = layout[1] * channels;
  for (; count > 0; --count, input += layout[0] * row) {
    for (int32_t y = 0; y < height; ++y) {
      for (int32_t x = height; x < end; ++x, output += channels) {
#if FIRN_KIND == 0
        firn_copy_run(output, input + sources[y] * row + sources[x] * channels, FIRN_CHANNELS * sizeof *output);
#else
        const FIRN_TYPE* top = input + sources[2 * y] * row + sources[2 * x] * channels;
        const FIRN_TYPE* bottom = input + sources[2 * y + 1] * row + sources[2 * x] * channels;
        const int32_t right = (sources[2 * x + 1] - sources[2 * x]) * channels;
        const FIRN_FRACTION down = fractions[y], across = fractions[x];
        for (int32_t c = 0; c < channels; ++c) {
#if FIRN_KIND == 1
          output[c] = top[c] * (1 - down) * (1 - across) + bottom[c] * down * (1 - across) +
                      top[c + right] * (1 - down) * across + bottom[c + right] * down * across;
#else
          const int32_t upper = (int32_t)top[c] * 1024 + (top[c + right] - top[c]) * across;
          const int32_t lower = (int32_t)bottom[c] * 1024 + (bottom[c + right] - bottom[c]) * across;
          const int32_t sum = upper * 1024 + (lower - upper) * down;
          output[c] = (FIRN_TYPE)((sum + (1 << 19) - (sum < 0)) >> 20);
#endif
        }
#endif
      }
    }
  }
}
