/* Max and average pooling of any element type. Cells in the padding take no part. */
#include "drivers/window.c.h"

#define FIRN_SELF firn_pool
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
/* It may use `cells`, the number of those that were combined. */
#define FIRN_FINISH(sum) sum / (float)cells
/* The window's size if it is small and never meets the padding, else 0. */
#define FIRN_HEIGHT 0
#define FIRN_WIDTH 0
#define FIRN_BLOCK 1   /* sums at a time */
#define FIRN_LANES 1   /* channels in one sum */
#define FIRN_OVERLAP 0 /* the channels that the last block has in common with the one before */
#define FIRN_TAKE(sum, cell) (FIRN_COMBINE(sum, *(cell)))
#define FIRN_STORE(output, sum) (*(output) = (FIRN_OUT)(FIRN_FINISH(sum)))

FIRN_KERNEL void FIRN_SELF(const firn_window* window, const FIRN_IN* input, uint32_t ring, FIRN_OUT* output,
                           int32_t first, int32_t end) {
  const int32_t channels = window->input_channels, row_size = window->input_width * channels;
  const int32_t ring_size = (int32_t)ring * row_size;
  for (int32_t y = first; y < end; ++y) {
    const int32_t top = y * window->stride_y - window->pad_top;
    const int32_t height =
        FIRN_HEIGHT > 0 ? FIRN_HEIGHT : firn_min(top + window->height, window->input_height) - firn_max(top, 0);
    const int32_t first_row = (int32_t)firn_ring_slot((uint32_t)firn_max(top, 0), ring) * row_size;
    const int32_t stride = window->stride_x, last_left = window->output_width * stride - window->pad_left;
    for (int32_t left = -window->pad_left; left != last_left; left += stride) {
      const int32_t start = FIRN_WIDTH > 0 ? left : firn_max(left, 0);
      const int32_t width = FIRN_WIDTH > 0 ? FIRN_WIDTH : firn_min(left + window->width, window->input_width) - start;
      const int32_t cells = height * width;
      const FIRN_IN* column = input + start * channels;
      const FIRN_OUT* const last = output + channels;
      (void)cells;
      do {
        FIRN_SUM sums[FIRN_BLOCK];
        FIRN_UNROLL(4)
        for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = FIRN_START;
        int32_t row = first_row, rows = height;
#if FIRN_HEIGHT > 0
        FIRN_UNROLL(4)
#endif
        do {
          int32_t at = row, columns = width;
#if FIRN_WIDTH > 0
          FIRN_UNROLL(4)
#endif
          do {
            const FIRN_IN* const cell = column + at;
            FIRN_UNROLL(4)
            for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = FIRN_TAKE(sums[i], cell + i * FIRN_LANES);
            at += channels;
          } while (--columns != 0);
          row += row_size;
          if (row == ring_size) row = 0;
        } while (--rows != 0);
        FIRN_UNROLL(4)
        for (int32_t i = 0; i < FIRN_BLOCK; ++i) FIRN_STORE(output + i * FIRN_LANES, sums[i]);
        output += FIRN_BLOCK * FIRN_LANES;
        column += FIRN_BLOCK * FIRN_LANES;
        if (FIRN_OVERLAP > 0 && last - output == FIRN_BLOCK * FIRN_LANES - FIRN_OVERLAP) {
          output -= FIRN_OVERLAP;
          column -= FIRN_OVERLAP;
        }
      } while (output != last);
    }
  }
}
