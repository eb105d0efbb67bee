/* Drives a tile over the windows of a convolution. The scratch holds the patches, and then a list of the window's rows
 * for each output row that a tile can touch. */
#include "scalar/tile.c.h"

#define FIRN_SELF firn_scalar_conv
#define FIRN_SELF_GATHER firn_scalar_gather
#define FIRN_SELF_LIST firn_scalar_list
#define FIRN_PIXELS 3 /* of a tile */
#define FIRN_GROUPS 0 /* whether there are several */
#define FIRN_PACK(patches, segment) (void)(patches)

/* `lists` and `lefts` say where each pixel's window is. */
FIRN_KERNEL void FIRN_SELF_GATHER(const firn_scalar_window* window, const int8_t* const* const* lists,
                                  const int32_t* lefts, int32_t* patches) {
  firn_scalar_segment segment;
  segment.list_bytes = window->height * (int32_t)sizeof(void*);
  segment.zeros_end = window->zeros_end;
  for (int32_t column = 0, taps; column < window->width; column += taps, patches += taps * window->tap_words) {
    taps = firn_min(window->longest_run, window->width - column);
    FIRN_UNROLL(3)
    for (int32_t i = 0; i < FIRN_PIXELS; ++i) {
      const int32_t x = lefts[i] + column * window->dilation_x;
      const int32_t to_edge = x < 0 ? -x : window->input_width - x;
      if (to_edge > 0 && to_edge < taps) taps = to_edge;
      segment.lists[i] = (uint32_t)x < (uint32_t)window->input_width ? lists[i] : (const int8_t* const*)window->no_rows;
      segment.ends[i] = x * window->input_channels;
    }
    segment.run_bytes = taps * window->group_inputs;
    segment.skip_bytes = 4 * (window->width - taps) * window->tap_words;
    FIRN_UNROLL(3)
    for (int32_t i = 0; i < FIRN_PIXELS; ++i) segment.ends[i] += segment.run_bytes;
    FIRN_PACK(patches, &segment);
  }
}

FIRN_KERNEL void FIRN_SELF_LIST(const firn_scalar_window* window, const int8_t* input, uint32_t ring, int32_t y,
                                const int8_t** list) {
  const uint32_t row_bytes = (uint32_t)(window->input_width * window->input_channels);
  for (int32_t i = 0; i < window->height; ++i) {
    const uint32_t row = (uint32_t)(y * window->stride_y - window->pad_top + i * window->dilation_y);
    list[i] = row < (uint32_t)window->input_height ? input + firn_ring_slot(row, ring) * row_bytes : NULL;
  }
}

FIRN_KERNEL void FIRN_SELF(const firn_scalar_window* window, const void* input, uint32_t ring, void* output,
                           int32_t first, int32_t end, void* scratch) {
  int32_t* const patches = (int32_t*)scratch;
  int32_t group = 0;
  do {
    int8_t* to = (int8_t*)output + group * window->group_outputs;
    const int8_t** list = NULL;
    int32_t y = first, x = 0, turn = 0;
    while (y < end) {
      const int8_t* const* lists[FIRN_PIXELS];
      int32_t lefts[FIRN_PIXELS], pixels = 0;
      FIRN_UNROLL(1)
      for (int32_t i = 0; i < FIRN_PIXELS; ++i) {
        if (x == 0 && y < end) {
          list = (const int8_t**)(void*)(patches + window->patch_words) + turn * window->height;
          if (++turn == (window->output_width > 1 ? 2 : FIRN_PIXELS)) turn = 0;
          FIRN_SELF_LIST(window, (const int8_t*)input + group * window->group_inputs, ring, y, list);
        }
        lists[i] = list;
        lefts[i] = x * window->stride_x - window->pad_left;
        if (y == end) continue;
        ++pixels;
        if (++x == window->output_width) x = 0, ++y;
      }
      FIRN_SELF_GATHER(window, lists, lefts, patches);
      window->tile(window->constants + group * window->group_words, patches, to, pixels);
      to += pixels * window->output_stride;
    }
  } while (FIRN_GROUPS && ++group * window->group_inputs < window->input_channels);
}
