/* Drives a 3x3 depthwise convolution whose middle row is never in the padding. */
#include "drivers/window.c.h"

#define FIRN_SELF firn_dsp_depthwise_3x3

FIRN_KERNEL void FIRN_SELF(const firn_window* window, const uint32_t* weights,
                           void (*compute_row)(const uint32_t*, const int8_t* const*, int32_t, int8_t*),
                           const int8_t* input, uint32_t ring, int8_t* output, int32_t first, int32_t end) {
  const uint32_t row_bytes = (uint32_t)(window->input_width * window->input_channels);
  for (int32_t y = first; y < end; ++y, output += window->output_width * window->output_channels) {
    const int32_t middle = y * window->stride_y - window->pad_top + window->dilation_y;
    const int32_t above = middle - window->dilation_y, below = middle + window->dilation_y;
    const int32_t outside = (above < 0) + 2 * (below >= window->input_height);
    const int8_t* rows[3];
    rows[1] = input + (uint32_t)middle % ring * row_bytes;
    rows[0] = outside & 1 ? rows[1] : input + (uint32_t)above % ring * row_bytes;
    rows[2] = outside & 2 ? rows[1] : input + (uint32_t)below % ring * row_bytes;
    compute_row(weights, rows, outside, output);
  }
}
