/* Drives a tile along the rows of a convolution whose windows overlap. Channels count bytes.
 *
 * A strip holds what some neighbouring windows cover, unit by unit: a unit is a few columns, in each of the window's
 * rows, and a gap up to the next word. Every patch is then a stretch of the strip, and an input is gathered once for
 * all of them. */
#include "dsp/patches.c.h"

#define FIRN_SELF firn_dsp_strips
#define FIRN_SELF_COPY firn_dsp_strip_copy
#define FIRN_SELF_RAGGED firn_dsp_strip_ragged
#define FIRN_SELF_PAD firn_dsp_strip_pad
#define FIRN_SELF_FILL firn_dsp_strip_fill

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
#define FIRN_COLUMNS 1 /* of a unit */
#define FIRN_PIXELS 6  /* of a strip */
#define FIRN_REST 2    /* pixels of a row that fill no tile */

#define FIRN_RUN (FIRN_COLUMNS * FIRN_INPUT_CHANNELS)
#define FIRN_ROOM (FIRN_FORM == FIRN_WIDENED ? 2 * FIRN_RUN : FIRN_RUN)
#define FIRN_UNIT ((FIRN_WINDOW_HEIGHT * FIRN_ROOM + 3) / 4 * 4)
#define FIRN_IS_RAGGED (FIRN_RUN != 2 && FIRN_RUN % 4 != 0)
#define FIRN_SIGN (FIRN_FORM == FIRN_BIASED ? 0x80 : 0)

/* Puts a run that is not whole words, or zero points if it is `outside`. Its last word overlaps the one before. */
FIRN_INLINE void FIRN_SELF_RAGGED(int8_t* to, const int8_t* from, int outside, uint32_t signs) {
  const uint32_t zeros = (uint8_t)FIRN_INPUT_ZERO * 0x01010101u;
  FIRN_UNROLL(8)
  for (int32_t i = 0; FIRN_RUN > 4 && i < FIRN_RUN; i += 4) {
    const int32_t at = firn_min(i, FIRN_RUN - 4);
    const uint32_t word =
        (outside ? zeros : firn_load_word(from + at)) ^ (at % 2 == 0 ? signs : signs << 8 | signs >> 24);
    memcpy(to + at, &word, 4);
  }
  if (FIRN_RUN == 3) {
    const uint32_t word = (outside ? zeros : firn_load_word(from)) ^ signs;
    firn_put_half(to, word);
    to[2] = (int8_t)(word >> 16);
  }
  if (FIRN_RUN == 1) *to = (int8_t)((outside ? zeros : (uint8_t)*from) ^ signs);
}

/* Each puts one row of the units from `to` up to `end`. */
FIRN_INLINE void FIRN_SELF_COPY(int8_t* to, const int8_t* end, const int8_t* from, uint32_t signs) {
  for (; FIRN_RUN == 2 && to + FIRN_UNIT < end; to += 2 * FIRN_UNIT, from += 4) {
    const uint32_t word = firn_load_word(from) ^ (FIRN_SIGN * 0x10001);
    firn_put_half(to, word);
    firn_put_half(to + FIRN_UNIT, word >> 16);
  }
  if (FIRN_RUN == 2 && to < end) firn_put_half(to, ((uint8_t)from[0] ^ FIRN_SIGN) + 256u * (uint8_t)from[1]);
  for (; FIRN_RUN != 2 && to != end; to += FIRN_UNIT, from += FIRN_RUN) {
    if (FIRN_IS_RAGGED) {
      FIRN_SELF_RAGGED(to, from, 0, signs);
    } else {
      firn_put_words((uint32_t*)(void*)to, from, FIRN_RUN / 4, 1, FIRN_FORM);
    }
  }
}

FIRN_INLINE void FIRN_SELF_PAD(int8_t* to, const int8_t* end, uint32_t signs) {
  const uint32_t zeros = (uint8_t)FIRN_INPUT_ZERO * 0x01010101u;
  for (; to < end; to += FIRN_UNIT) {
    if (FIRN_RUN == 2) firn_put_half(to, zeros ^ FIRN_SIGN);
    if (FIRN_IS_RAGGED) FIRN_SELF_RAGGED(to, to, 1, signs);
    FIRN_UNROLL(4)
    for (int32_t i = 0; FIRN_RUN % 4 == 0 && i < FIRN_RUN / 4; ++i)
      firn_put_word((uint32_t*)(void*)to, i, zeros, 1, FIRN_FORM);
  }
}

/* Fills whole units. */
FIRN_INLINE void FIRN_SELF_FILL(int8_t* to, const int8_t* end) {
  enum { STEP = FIRN_RUN % 4 == 0 ? FIRN_ROOM : FIRN_UNIT, WORDS = FIRN_RUN % 4 == 0 ? FIRN_RUN / 4 : FIRN_UNIT / 4 };
  for (; to < end; to += STEP) {
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < WORDS; ++i)
      firn_put_word((uint32_t*)(void*)to, i, (uint8_t)FIRN_INPUT_ZERO * 0x01010101u, 1, FIRN_FORM);
  }
}

FIRN_KERNEL void FIRN_SELF(firn_dsp_tile* tile, firn_dsp_tile* rest, const uint32_t* constants, const void* input,
                           uint32_t ring, void* target, int32_t first, int32_t end, void* scratch) {
  int8_t *output = (int8_t*)target, *const strip = (int8_t*)scratch;
  for (int32_t y = first; y < end; ++y) {
    for (int32_t x = 0, pixels; x < FIRN_OUTPUT_WIDTH; x += pixels, output += pixels * FIRN_OUTPUT_STRIDE) {
      pixels = FIRN_PIXELS >= FIRN_OUTPUT_WIDTH ? FIRN_OUTPUT_WIDTH : firn_min(FIRN_PIXELS, FIRN_OUTPUT_WIDTH - x);
      const int32_t left = x * FIRN_STRIDE_X - FIRN_PAD_LEFT;
      const int32_t units = ((pixels - 1) * FIRN_STRIDE_X + FIRN_WINDOW_WIDTH) / FIRN_COLUMNS;
      /* The units that lie wholly inside the image. */
      const int32_t inner = firn_clamp((FIRN_COLUMNS - 1 - left) / FIRN_COLUMNS, 0, units);
      const int32_t outer = firn_clamp((FIRN_INPUT_WIDTH - left) / FIRN_COLUMNS, inner, units);
      if (FIRN_PADDED_X) {
        FIRN_SELF_FILL(strip, strip + inner * FIRN_UNIT);
        FIRN_SELF_FILL(strip + outer * FIRN_UNIT, strip + units * FIRN_UNIT);
      }
      FIRN_UNROLL(1)
      for (int32_t i = 0; i < FIRN_WINDOW_HEIGHT; ++i) {
        const uint32_t row = (uint32_t)(y * FIRN_STRIDE_Y - FIRN_PAD_TOP + i * FIRN_DILATION_Y);
        int8_t* const to = strip + i * FIRN_ROOM;
        const uint32_t signs = FIRN_SIGN * 0x10001u << 8 * (i & FIRN_RUN & 1); /* of the strip's even bytes */
        if (FIRN_PADDED_Y && row >= FIRN_INPUT_HEIGHT) {
          FIRN_SELF_PAD(to + inner * FIRN_UNIT, strip + outer * FIRN_UNIT, signs);
          continue;
        }
        const int8_t* const from =
            (const int8_t*)input + firn_ring_slot(row, ring) * (FIRN_INPUT_WIDTH * FIRN_INPUT_CHANNELS);
        FIRN_SELF_COPY(to + inner * FIRN_UNIT, to + outer * FIRN_UNIT,
                       from + (left + inner * FIRN_COLUMNS) * FIRN_INPUT_CHANNELS, signs);
        /* The bytes of the units that an edge of the image cuts. */
        enum { HEAD = FIRN_PAD_LEFT % FIRN_COLUMNS * FIRN_INPUT_CHANNELS };
        enum { TAIL = (FIRN_INPUT_WIDTH + FIRN_PAD_LEFT) % FIRN_COLUMNS * FIRN_INPUT_CHANNELS };
        for (int32_t k = HEAD; HEAD > 0 && left < 0 && k < FIRN_RUN; ++k) {
          to[(inner - 1) * FIRN_UNIT + k] = (int8_t)(from[k - HEAD] ^ (k % 2 == 0 ? FIRN_SIGN : 0));
        }
        for (int32_t k = 0; outer < units && k < TAIL; ++k) {
          to[outer * FIRN_UNIT + k] =
              (int8_t)(from[FIRN_INPUT_WIDTH * FIRN_INPUT_CHANNELS - TAIL + k] ^ (k % 2 == 0 ? FIRN_SIGN : 0));
        }
      }
      const int32_t whole = x + pixels < FIRN_OUTPUT_WIDTH ? pixels : pixels - FIRN_REST;
      if (whole > 0) tile(constants, strip, output, whole);
      if (whole == pixels) continue;
      rest(constants, strip + whole * (FIRN_STRIDE_X / FIRN_COLUMNS * FIRN_UNIT), output + whole * FIRN_OUTPUT_STRIDE,
           FIRN_REST);
    }
  }
}
