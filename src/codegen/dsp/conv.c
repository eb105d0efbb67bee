/* Drives a tile over the windows of a convolution, which it gathers word by word. Channels count bytes.
 *
 * A run is what adjoins in a row of a window: the whole row, or with dilation or groups one tap. For each run of the
 * top row, a patch holds the whole words of that run in every row, and then their tails, as many to a word as fit. */
#include "dsp/patches.c.h"

#define FIRN_SELF firn_dsp_conv
#define FIRN_SELF_INSIDE firn_dsp_conv_inside
#define FIRN_SELF_BY_TAPS firn_dsp_conv_by_taps
#define FIRN_SELF_BY_WORDS firn_dsp_conv_by_words
#define FIRN_SELF_TAIL firn_dsp_conv_tail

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

#define FIRN_FORM FIRN_BIASED
#define FIRN_PIXELS 3      /* of a tile */
#define FIRN_TILES 1       /* of a call */
#define FIRN_TILE_WORDS 27 /* of a tile's patches */
#define FIRN_RUNS 1        /* in a row of the window */
#define FIRN_GROUP_WORDS 0 /* of the constants */

#define FIRN_TAP (FIRN_INPUT_CHANNELS / FIRN_GROUPS)
#define FIRN_RUN (FIRN_WINDOW_WIDTH / FIRN_RUNS * FIRN_TAP)
#define FIRN_WHOLE (FIRN_RUN / 4)
#define FIRN_TAIL (FIRN_RUN % 4)
#define FIRN_TAILS (FIRN_TAIL == 1 ? 4 : FIRN_TAIL == 2 ? 2 : 1) /* in a word */
#define FIRN_TAIL_WORDS (FIRN_TAIL == 0 ? 0 : (FIRN_WINDOW_HEIGHT + FIRN_TAILS - 1) / FIRN_TAILS)
#define FIRN_WORD (FIRN_FORM == FIRN_WIDENED ? 2 * FIRN_PIXELS : FIRN_PIXELS) /* from one to a pixel's next */
#define FIRN_RUN_WORDS ((FIRN_WINDOW_HEIGHT * FIRN_WHOLE + FIRN_TAIL_WORDS) * FIRN_WORD)
#define FIRN_ZEROS ((uint8_t)FIRN_INPUT_ZERO * 0x01010101u)

/* Adds the tail of row `i` to those before it, and stores them when the word is full. */
FIRN_INLINE uint32_t FIRN_SELF_TAIL(uint32_t* patch, int32_t i, uint32_t tails, uint32_t tail) {
  const int32_t bits = 8 * FIRN_TAIL * (i % FIRN_TAILS);
  tails = bits == 0 ? tail : (tails & ((1u << bits) - 1)) | tail << bits;
  if (i % FIRN_TAILS == FIRN_TAILS - 1 || i == FIRN_WINDOW_HEIGHT - 1) {
    firn_put_word(patch, FIRN_WINDOW_HEIGHT * FIRN_WHOLE + i / FIRN_TAILS, tails, FIRN_PIXELS, FIRN_FORM);
  }
  return tails;
}

FIRN_INLINE void FIRN_SELF_INSIDE(uint32_t* patch, const int8_t* const* rows, int32_t left) {
  for (int32_t run = 0; run < FIRN_RUNS; ++run, patch += FIRN_RUN_WORDS, left += FIRN_DILATION_X) {
    uint32_t tails = 0;
    FIRN_UNROLL(FIRN_UNROLLED_ROWS)
    for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
      const int8_t* const from = rows[i] + left * FIRN_INPUT_CHANNELS;
      if (FIRN_TAIL != 0) tails = FIRN_SELF_TAIL(patch, i, tails, firn_load_word(from + 4 * FIRN_WHOLE));
      firn_put_words(patch + i * FIRN_WHOLE * FIRN_WORD, from, FIRN_WHOLE, FIRN_PIXELS, FIRN_FORM);
    }
  }
}

/* At an edge, where each tap is whole words. */
FIRN_INLINE void FIRN_SELF_BY_TAPS(uint32_t* patch, const int8_t* const* rows, int32_t left) {
  for (int32_t j = 0; j < FIRN_WINDOW_WIDTH; ++j, left += FIRN_DILATION_X) {
    uint32_t* to = patch + j * (FIRN_RUNS > 1 ? FIRN_RUN_WORDS : FIRN_TAP / 4 * FIRN_WORD);
    FIRN_UNROLL(1)
    for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i, to += FIRN_WHOLE * FIRN_WORD) {
      if ((!FIRN_PADDED_Y || rows[i] != NULL) && (!FIRN_PADDED_X || (uint32_t)left < FIRN_INPUT_WIDTH)) {
        firn_put_words(to, rows[i] + left * FIRN_INPUT_CHANNELS, FIRN_TAP / 4, FIRN_PIXELS, FIRN_FORM);
      } else {
        FIRN_UNROLL(4)
        for (int32_t k = 0; k < FIRN_TAP / 4; ++k) firn_put_word(to, k, FIRN_ZEROS, FIRN_PIXELS, FIRN_FORM);
      }
    }
  }
}

/* At an edge, where a word may be partly padding. It is then loaded from inside the row, and shifted and masked. */
FIRN_INLINE void FIRN_SELF_BY_WORDS(uint32_t* patch, const int8_t* const* rows, int32_t left) {
  for (int32_t run = 0; run < FIRN_RUNS; ++run, patch += FIRN_RUN_WORDS, left += FIRN_DILATION_X) {
    for (int32_t k = 0; k < (FIRN_RUN + 3) / 4; ++k) {
      const int32_t at = left * FIRN_INPUT_CHANNELS + 4 * k, rest = FIRN_INPUT_WIDTH * FIRN_INPUT_CHANNELS - at;
      const int meets = FIRN_RUNS > 1 ? (uint32_t)left < FIRN_INPUT_WIDTH : at > -4 && rest > 0;
      const int32_t from = meets ? firn_max(at, 0) : 0, shift = meets ? 8 * (from - at) : 0;
      const uint32_t kept = meets ? (~0u << shift) & (~0u >> 8 * firn_max(4 - rest, 0)) : 0;
      uint32_t tails = 0;
      FIRN_UNROLL(FIRN_UNROLLED_ROWS)
      for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
        const uint32_t word = FIRN_PADDED_Y && rows[i] == NULL
                                  ? FIRN_ZEROS
                                  : (firn_load_word(rows[i] + from) << shift & kept) ^ (FIRN_ZEROS & ~kept);
        if (FIRN_TAIL == 0 || k < FIRN_WHOLE) {
          firn_put_word(patch + k * FIRN_WORD, i * FIRN_WHOLE, word, FIRN_PIXELS, FIRN_FORM);
        } else {
          tails = FIRN_SELF_TAIL(patch, i, tails, word);
        }
      }
    }
  }
}

FIRN_KERNEL void FIRN_SELF(firn_dsp_tile* tile, const uint32_t* constants, const void* input, uint32_t ring,
                           void* output, int32_t first, int32_t end, void* scratch) {
  for (int32_t group = 0; group < FIRN_GROUPS; ++group, constants += FIRN_GROUP_WORDS) {
    int8_t* to = (int8_t*)output + group * (FIRN_OUTPUT_CHANNELS / FIRN_GROUPS);
    uint32_t* patch = (uint32_t*)scratch;
    int32_t pixels = 0, lane = 0;
    for (int32_t y = first; y < end; ++y) {
      const int8_t* rows[FIRN_WINDOW_HEIGHT]; /* null in the padding */
      int rows_inside = 1;
      for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
        const uint32_t row = (uint32_t)(y * FIRN_STRIDE_Y - FIRN_PAD_TOP + i * FIRN_DILATION_Y);
        if (FIRN_PADDED_Y && row >= FIRN_INPUT_HEIGHT) {
          rows[i] = NULL;
          rows_inside = 0;
        } else {
          rows[i] = (const int8_t*)input + firn_ring_slot(row, ring) * (FIRN_INPUT_WIDTH * FIRN_INPUT_CHANNELS) +
                    group * FIRN_TAP;
        }
      }
      for (int32_t left = -FIRN_PAD_LEFT; left < FIRN_OUTPUT_WIDTH * FIRN_STRIDE_X - FIRN_PAD_LEFT;
           left += FIRN_STRIDE_X) {
        const int32_t right = left + (FIRN_WINDOW_WIDTH - 1) * FIRN_DILATION_X;
        if (rows_inside && (!FIRN_PADDED_X || (left >= 0 && right < FIRN_INPUT_WIDTH))) {
          FIRN_SELF_INSIDE(patch, rows, left);
        } else if (FIRN_TAP % 4 == 0) {
          FIRN_SELF_BY_TAPS(patch, rows, left);
        } else {
          FIRN_SELF_BY_WORDS(patch, rows, left);
        }
        ++patch;
        if (FIRN_TILES > 1 && ++lane == FIRN_PIXELS) lane = 0, patch += FIRN_TILE_WORDS - FIRN_PIXELS;
        if (++pixels < FIRN_TILES * FIRN_PIXELS) continue;
        tile(constants, scratch, to, pixels);
        to += FIRN_TILES * FIRN_PIXELS * FIRN_OUTPUT_STRIDE;
        patch = (uint32_t*)scratch;
        pixels = 0;
      }
    }
    if (pixels > 0) tile(constants, scratch, to, pixels);
  }
}
