/* Slides a window over an image, for a kernel that works on each channel by itself. It lists a pointer to each tap's
 * pixel, and has the kernel compute a run of pixels from there. Taps in the padding point to pixels of a given value.
 */
#include "helium/sweep.c.h"

#define FIRN_SELF firn_helium_sweep
#define FIRN_HEIGHT (sweep->height)
#define FIRN_WIDTH (sweep->width)
#define FIRN_UNROLLED 1
#define FIRN_COUNTS 0 /* whether the number of taps inside the image follows the list */

/* The scratch holds the list, a word for that number, a pointer for each row of the window, and the padding. */
FIRN_KERNEL void FIRN_SELF(const firn_sweep* sweep, const void* input, uint32_t ring, void* output, int32_t first,
                           int32_t end, void* scratch) {
  /* Compilers take much stack to turn these stores into vectors, unless they are volatile. */
  const char* volatile* const taps = (const char**)scratch;
  const char* volatile* const rows = taps + FIRN_HEIGHT * FIRN_WIDTH + 1;
  char* const outside = (char*)scratch + sizeof(char*) * (size_t)(FIRN_HEIGHT * FIRN_WIDTH + 1 + FIRN_HEIGHT);
  const int32_t padding = sweep->padding;
  for (volatile int32_t* word = (int32_t*)(void*)outside + sweep->padding_words; word != (void*)outside; word -= 4) {
    FIRN_FORGET(word);
    word[-1] = padding;
    word[-2] = padding;
    word[-3] = padding;
    word[-4] = padding;
  }
  for (int32_t y = first; y < end; ++y) {
    int32_t longest_run = INT32_MAX;
    uint32_t row = (uint32_t)(y * sweep->stride_y - sweep->pad_top);
    FIRN_UNROLL(FIRN_UNROLLED)
    for (int32_t i = 0; i < FIRN_HEIGHT; ++i, row += sweep->dilation_y) {
      rows[i] = row < sweep->input_height ? (const char*)input + row % ring * sweep->row_bytes : NULL;
      if (row >= sweep->input_height) longest_run = sweep->padded_run;
    }
    for (int32_t x = 0, count; x < sweep->output_width; x += count) {
      const int32_t left = sweep->first_left + x * sweep->pixel_step;
      const uint32_t row_bytes = sweep->row_bytes, tap_step = sweep->tap_step;
      const char* volatile* tap = taps;
      int32_t cells = 0;
      FIRN_UNROLL(FIRN_UNROLLED)
      for (int32_t i = 0; i < FIRN_HEIGHT; ++i) {
        const char* const pixels = rows[i];
        const uint32_t bytes = pixels != NULL ? row_bytes : 0;
        uint32_t column = (uint32_t)left;
        FIRN_UNROLL(FIRN_UNROLLED)
        for (int32_t j = 0; j < FIRN_WIDTH; ++j, column += tap_step) {
          *tap++ = column < bytes ? pixels + column : outside;
          cells += column < bytes;
        }
      }
      if (FIRN_COUNTS) ((int32_t*)scratch)[FIRN_HEIGHT * FIRN_WIDTH] = cells;
      count = left < 0 ? 1 : firn_clamp(sweep->inner_end - x, 1, longest_run);
      sweep->kernel(sweep->constants, scratch, output, count);
      output = (char*)output + count * sweep->output_bytes;
    }
  }
}
