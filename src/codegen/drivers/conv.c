/* Drives a convolution: gathers the patches of a few output pixels, and has a tile kernel multiply them with
 * the weights. Each family binds the macros that say how its patches are laid out. Channels count bytes. */
#include "drivers/bytes.c.h"
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_conv

#define FIRN_INPUT_HEIGHT 8
#define FIRN_INPUT_WIDTH 8
#define FIRN_INPUT_CHANNELS 4
#define FIRN_INPUT_ZERO 0
#define FIRN_OUTPUT_WIDTH 8
#define FIRN_OUTPUT_CHANNELS 8
#define FIRN_OUTPUT_STRIDE 8
#define FIRN_GROUPS 1
#define FIRN_WINDOW_HEIGHT 3
#define FIRN_WINDOW_WIDTH 3
#define FIRN_STRIDE_Y 1
#define FIRN_STRIDE_X 1
#define FIRN_DILATION_Y 1
#define FIRN_DILATION_X 1
#define FIRN_PAD_TOP 1
#define FIRN_PAD_LEFT 1
#define FIRN_PADDED_Y 1 /* whether a window ever leaves the image along that axis */
#define FIRN_PADDED_X 1
#define FIRN_UNROLLED_ROWS 1

#define FIRN_LAYER firn_tile_layer
#define FIRN_TILE 2 /* pixels at a time */
/* Where the patch of a tile's pixel is gathered, how bytes are put at a position in it, and what follows. */
#define FIRN_PATCH(scratch, pixel) ((int8_t*)(scratch) + (pixel) * 36)
#define FIRN_PUT(patch, at, from, count) firn_copy_bytes((patch) + (at), from, count)
#define FIRN_FILL(patch, at, value, count) firn_fill_bytes((patch) + (at), value, count)
#define FIRN_GATHERED(scratch, pixel) (void)0
/* The same for a window that lies wholly inside the image, whose rows a family may put straight into place. */
#define FIRN_PUT_INSIDE(scratch, pixel, at, from, count) FIRN_PUT(FIRN_PATCH(scratch, pixel), at, from, count)
#define FIRN_GATHERED_INSIDE(scratch, pixel) FIRN_GATHERED(scratch, pixel)
#define FIRN_MULTIPLY(layer, group, scratch, output, pixels) (void)(layer), (void)(output)

FIRN_KERNEL void FIRN_SELF(const FIRN_LAYER* layer, const int8_t* input, uint32_t ring, int8_t* output, int32_t first,
                           int32_t end, void* scratch) {
  enum { DEPTH = FIRN_INPUT_CHANNELS / FIRN_GROUPS, RUN = FIRN_WINDOW_WIDTH * DEPTH };
  enum { UNBROKEN = FIRN_WINDOW_WIDTH == 1 || (FIRN_DILATION_X == 1 && FIRN_GROUPS == 1) };
  for (int32_t group = 0; group < FIRN_GROUPS; ++group) {
    int8_t* tile_output = output + group * (FIRN_OUTPUT_CHANNELS / FIRN_GROUPS);
    int32_t pixel = 0;
    for (int32_t y = first; y < end; ++y) {
      const int8_t* rows[FIRN_WINDOW_HEIGHT]; /* null in the padding */
      int rows_inside = 1;
      for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
        const uint32_t row = (uint32_t)(y * FIRN_STRIDE_Y - FIRN_PAD_TOP + i * FIRN_DILATION_Y);
        if (FIRN_PADDED_Y && row >= FIRN_INPUT_HEIGHT) {
          rows[i] = NULL;
          rows_inside = 0;
        } else {
          rows[i] = input + firn_ring_slot(row, ring) * (FIRN_INPUT_WIDTH * FIRN_INPUT_CHANNELS) + group * DEPTH;
        }
      }
      for (int32_t left = -FIRN_PAD_LEFT; left < FIRN_OUTPUT_WIDTH * FIRN_STRIDE_X - FIRN_PAD_LEFT;
           left += FIRN_STRIDE_X) {
        const int in_runs = UNBROKEN && (!FIRN_PADDED_X || (left >= 0 && left + FIRN_WINDOW_WIDTH <= FIRN_INPUT_WIDTH));
        if (in_runs && rows_inside) {
          FIRN_UNROLL(FIRN_UNROLLED_ROWS)
          for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
            FIRN_PUT_INSIDE(scratch, pixel, i * RUN, rows[i] + left * FIRN_INPUT_CHANNELS, RUN);
          }
          FIRN_GATHERED_INSIDE(scratch, pixel);
        } else {
          int8_t* const patch = FIRN_PATCH(scratch, pixel);
          for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
            if (rows[i] == NULL) {
              FIRN_FILL(patch, i * RUN, FIRN_INPUT_ZERO, RUN);
            } else if (in_runs && DEPTH < 4) {
              FIRN_PUT(patch, i * RUN, rows[i] + left * FIRN_INPUT_CHANNELS, RUN);
            } else {
              for (int32_t j = 0; j < FIRN_WINDOW_WIDTH; ++j) {
                const int32_t x = left + j * FIRN_DILATION_X;
                if ((uint32_t)x < FIRN_INPUT_WIDTH) {
                  FIRN_PUT(patch, i * RUN + j * DEPTH, rows[i] + x * FIRN_INPUT_CHANNELS, DEPTH);
                } else {
                  FIRN_FILL(patch, i * RUN + j * DEPTH, FIRN_INPUT_ZERO, DEPTH);
                }
              }
            }
          }
          FIRN_GATHERED(scratch, pixel);
        }
        if (++pixel < FIRN_TILE) continue;
        FIRN_MULTIPLY(layer, group, scratch, tile_output, FIRN_TILE);
        tile_output += FIRN_TILE * FIRN_OUTPUT_STRIDE;
        pixel = 0;
      }
    }
    if (pixel > 0) FIRN_MULTIPLY(layer, group, scratch, tile_output, pixel);
  }
}
