/* Max and average pooling in int8. Cells in the padding take no part. */
#include "drivers/window.c.h"

#define FIRN_SELF firn_pool
#define FIRN_RESULT int32_t
#define FIRN_LANES 1 /* channels that one result holds; a pixel's last one may reach past `last` */
/* How a window's result starts, takes in a cell, and is stored. */
#define FIRN_START(low) (low)
#define FIRN_TAKE(result, cell) firn_max(result, *(cell))
#define FIRN_STORE(output, result, cells, low, high) (*(output) = (int8_t)firn_clamp(result, low, high))

/* TFLM's average: ties away from zero. */
#define FIRN_SELF_AVERAGE firn_pool_average
FIRN_INLINE int32_t FIRN_SELF_AVERAGE(int32_t sum, int32_t count) {
  return (sum + (sum > 0 ? count : -count) / 2) / count;
}

FIRN_KERNEL void FIRN_SELF(const firn_window* window, int32_t low, int32_t high, const int8_t* input, uint32_t ring,
                           int8_t* output, int32_t first, int32_t end) {
  const int32_t channels = window->input_channels, row_bytes = window->input_width * channels;
  const int32_t ring_bytes = (int32_t)ring * row_bytes;
  (void)high;
  for (int32_t y = first; y < end; ++y) {
    const int32_t top = y * window->stride_y - window->pad_top;
    const int32_t height = firn_min(top + window->height, window->input_height) - firn_max(top, 0);
    const int32_t first_row = (int32_t)firn_ring_slot((uint32_t)firn_max(top, 0), ring) * row_bytes;
    for (int32_t x = 0; x < window->output_width; ++x) {
      const int32_t left = x * window->stride_x - window->pad_left;
      const int32_t width = firn_min(left + window->width, window->input_width) - firn_max(left, 0);
      const int8_t* column = input + firn_max(left, 0) * channels;
      int8_t* const last = output + channels;
      for (; output < last; output += FIRN_LANES, column += FIRN_LANES) {
        FIRN_RESULT result = FIRN_START(low);
        int32_t row = first_row, rows = height;
        do {
          int32_t at = row, cells = width;
          do {
            result = FIRN_TAKE(result, column + at);
            at += channels;
          } while (--cells != 0);
          row += row_bytes;
          if (row == ring_bytes) row = 0;
        } while (--rows != 0);
        FIRN_STORE(output, result, height * width, low, high);
      }
      output = last;
    }
  }
}
