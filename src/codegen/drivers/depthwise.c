/* Drives a depthwise convolution of any window: lists a pointer to each tap's pixel, and has a pixel kernel
 * compute all channels from them. Taps in the padding point to a pixel of zero points. Channels count bytes. */
#include "drivers/window.c.h"
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_depthwise
#define FIRN_LAYER firn_tile_layer
#define FIRN_COLUMN 0 /* whether the image is one pixel wide, and no window reaches into the padding */
/* `offset` is to be added to every pointer. `own` is aligned scratch after a whole pixel, for a family that asks. */
#define FIRN_PIXEL(layer, taps, offset, output, own) (void)(layer), (void)(output)

/* The scratch holds a pointer for each tap, then, if `padded`, one input pixel. */
FIRN_KERNEL void FIRN_SELF(const firn_window* window, const FIRN_LAYER* layer, int32_t padded, const int8_t* input,
                           uint32_t ring, int8_t* output, int32_t first, int32_t end, void* scratch) {
  const int8_t** const taps = (const int8_t**)scratch;
  int8_t* const zeros = (int8_t*)(taps + window->height * window->width);
  const int32_t channels = window->input_channels;
#if FIRN_COLUMN
  (void)padded, (void)zeros;
  for (int32_t y = first; y < end; ++y, output += window->output_channels) {
    const int32_t offset = 0, step = window->dilation_y * channels, ring_bytes = (int32_t)ring * channels;
    int32_t at = (int32_t)firn_ring_slot((uint32_t)(y * window->stride_y), ring) * channels;
    for (const int8_t** tap = taps; tap != (const int8_t**)(void*)zeros; at += step) {
      if (at >= ring_bytes) at -= ring_bytes;
      *tap++ = input + at;
    }
    FIRN_PIXEL(layer, taps, offset, output, (void*)(zeros + ((channels + 3) & ~3)));
  }
#else
  if (padded) memset(zeros, window->input_zero, (size_t)channels);
  for (int32_t y = first; y < end; ++y) {
    int32_t offset = -1; /* negative while the list cannot serve the next pixel */
    for (int32_t x = 0; x < window->output_width; ++x, output += window->output_channels) {
      const int32_t left = x * window->stride_x - window->pad_left;
      int reusable = 1;
      if (offset >= 0 && left + (window->width - 1) * window->dilation_x < window->input_width) {
        offset += window->stride_x * channels;
      } else {
        const int8_t** tap = taps;
        for (int32_t i = 0; i < window->height; ++i) {
          const uint32_t row = (uint32_t)(y * window->stride_y - window->pad_top + i * window->dilation_y);
          const uint32_t width = row < (uint32_t)window->input_height ? (uint32_t)window->input_width : 0;
          const int8_t* const pixels =
              width > 0 ? input + firn_ring_slot(row, ring) * width * (uint32_t)channels : input;
          for (int32_t j = 0; j < window->width; ++j) {
            const uint32_t column = (uint32_t)(left + j * window->dilation_x);
            reusable &= column < width;
            *tap++ = column < width ? pixels + column * (uint32_t)channels : zeros;
          }
        }
        offset = 0;
      }
      FIRN_PIXEL(layer, taps, offset, output, (void*)(zeros + ((channels + 3) & ~3)));
      if (!reusable) offset = -1;
    }
  }
#endif
}
