/* Convolutions and dense layers of any element type, straight from the input. Up to four pixels times four output
   channels are summed in registers. The weights of each FIRN_LANES channels are interleaved. */
#include "portable/generic/layer.c.h"

#define FIRN_SELF firn_generic_conv
#define FIRN_SELF_TILE firn_generic_tile
#define FIRN_IN float
#define FIRN_WEIGHT float
#define FIRN_OUT float
#define FIRN_FACTOR float
#define FIRN_SUM float
#define FIRN_LOAD(x) x
#define FIRN_FINISH(sum, channel) sum
/* 1, 2 or 4. */
#define FIRN_LANES 4
#define FIRN_NIBBLES 0 /* whether a byte holds two weights */
/* Whether there are registers for four pixels. */
#define FIRN_WIDE 1
/* 0: pixel by pixel, without a window. 1: the taps of a row adjoin. 2: they do not. 3: transposed. */
#define FIRN_FORM 1

#define FIRN_LANE(i) (FIRN_NIBBLES ? (FIRN_FACTOR)firn_nibble(w, i % FIRN_LANES) : (FIRN_FACTOR)w[i % FIRN_LANES])
#define FIRN_ADD_PIXEL(p)                             \
  do {                                                \
    const FIRN_FACTOR value = FIRN_LOAD(x[p * step]); \
    s##p##0 += value * w0;                            \
    if (FIRN_LANES > 1) s##p##1 += value * w1;        \
    if (FIRN_LANES > 2) s##p##2 += value * w2;        \
    if (FIRN_LANES > 2) s##p##3 += value * w3;        \
  } while (0)
#define FIRN_SAVE_PIXEL(p) sums[p][0] = s##p##0, sums[p][1] = s##p##1, sums[p][2] = s##p##2, sums[p][3] = s##p##3

/* All channels of 1 or 4 neighbouring pixels, which have the same taps. */
FIRN_INLINE void FIRN_SELF_TILE(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t ring,
                                firn_generic_taps rows, firn_generic_taps columns, const int32_t pixels) {
  const int32_t channels = layer->in_channels, step = layer->x.stride * channels;
  const int32_t tap_size = layer->group_inputs * (FIRN_LANES >> FIRN_NIBBLES);
  const int32_t runs = FIRN_FORM < 2 ? 1 : columns.count;
  const int32_t run = FIRN_FORM < 2 ? columns.count * channels : layer->group_inputs;
  const FIRN_WEIGHT* weights = (const FIRN_WEIGHT*)layer->weights;
  int32_t group_start = 0, group_end = layer->group_outputs;
  for (int32_t channel = 0; channel < layer->out_channels; weights += layer->y.size * layer->x.size * tap_size) {
    FIRN_SUM s00 = 0, s01 = 0, s02 = 0, s03 = 0;
#if FIRN_WIDE
    FIRN_SUM s10 = 0, s11 = 0, s12 = 0, s13 = 0, s20 = 0, s21 = 0, s22 = 0, s23 = 0, s30 = 0, s31 = 0, s32 = 0, s33 = 0;
#endif
    for (int32_t i = 0, row = rows.cell; i < rows.count; ++i, row = firn_ring_step(row, layer->y.dilation, ring)) {
      const int32_t first_tap = (rows.tap + i * (FIRN_FORM == 3 ? -layer->y.stride : 1)) * layer->x.size + columns.tap;
      for (int32_t j = 0; j < runs; ++j) {
        const FIRN_IN* x =
            input + (row * layer->x.inputs + columns.cell + j * layer->x.dilation) * channels + group_start;
        const FIRN_WEIGHT* w = weights + (first_tap + j * (FIRN_FORM == 3 ? -layer->x.stride : 1)) * tap_size;
        for (const FIRN_IN* end = x + run; x != end; ++x, w += FIRN_LANES >> FIRN_NIBBLES) {
          const FIRN_FACTOR w0 = FIRN_LANE(0), w1 = FIRN_LANE(1), w2 = FIRN_LANE(2), w3 = FIRN_LANE(3);
          FIRN_ADD_PIXEL(0);
#if FIRN_WIDE
          if (pixels == 1) continue;
          FIRN_ADD_PIXEL(1);
          FIRN_ADD_PIXEL(2);
          FIRN_ADD_PIXEL(3);
#endif
        }
      }
    }
    FIRN_SUM sums[FIRN_WIDE ? 4 : 1][4];
    FIRN_SAVE_PIXEL(0);
#if FIRN_WIDE
    if (pixels > 1) FIRN_SAVE_PIXEL(1), FIRN_SAVE_PIXEL(2), FIRN_SAVE_PIXEL(3);
#endif
    for (int32_t lane = 0; lane < FIRN_LANES && channel < group_end; ++lane, ++channel) {
      for (int32_t pixel = 0; pixel < pixels; ++pixel) {
        const FIRN_SUM sum = sums[pixel][lane];
        output[pixel * layer->out_channels + channel] = (FIRN_OUT)(FIRN_FINISH(sum, channel));
      }
    }
    if (FIRN_FORM == 2 && channel == group_end) {
      group_start += layer->group_inputs;
      group_end += layer->group_outputs;
    }
  }
}

#if FIRN_FORM == 0
FIRN_KERNEL void FIRN_SELF(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t count) {
  const firn_generic_taps one = {0, 0, 1};
  for (; FIRN_WIDE && count >= 4; count -= 4, input += 4 * layer->in_channels, output += 4 * layer->out_channels) {
    FIRN_SELF_TILE(layer, input, output, 1, one, one, FIRN_WIDE ? 4 : 1);
  }
  for (; count > 0; --count, input += layer->in_channels, output += layer->out_channels) {
    FIRN_SELF_TILE(layer, input, output, 1, one, one, 1);
  }
}
#else
FIRN_KERNEL void FIRN_SELF(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t first,
                           int32_t end, int32_t ring) {
  const firn_generic_axis* across = &layer->x;
  for (int32_t y = first; y < end; ++y) {
    firn_generic_taps rows = FIRN_FORM == 3 ? firn_transposed_taps(&layer->y, y) : firn_window_taps(&layer->y, y);
    rows.cell = (int32_t)firn_ring_slot((uint32_t)rows.cell, (uint32_t)ring);
    for (int32_t x = 0; x < across->outputs;) {
      const firn_generic_taps columns = FIRN_FORM == 3 ? firn_transposed_taps(across, x) : firn_window_taps(across, x);
      int32_t pixels = 1;
      if (FIRN_WIDE && x + 4 <= across->outputs && columns.count == across->size &&
          columns.cell + 3 * across->stride + (across->size - 1) * across->dilation < across->inputs) {
        pixels = 4;
        FIRN_SELF_TILE(layer, input, output, ring, rows, columns, FIRN_WIDE ? 4 : 1);
      } else {
        FIRN_SELF_TILE(layer, input, output, ring, rows, columns, 1);
      }
      x += pixels;
      output += pixels * layer->out_channels;
    }
  }
}
#endif
