/* Depthwise convolutions of any element type. */
#include "portable/generic/layer.c.h"

#define FIRN_SELF firn_generic_depthwise
#define FIRN_SELF_BLOCK firn_generic_block
#define FIRN_IN float
#define FIRN_WEIGHT float
#define FIRN_OUT float
#define FIRN_FACTOR float
#define FIRN_SUM float
#define FIRN_LOAD(x) x
#define FIRN_FINISH(sum, channel) sum
/* 1 if each output channel reads an input channel of its own; 0 if groups of them share one. */
#define FIRN_APART 1

/* 1 or 4 output channels of one pixel, from `channel` on. `input` points to their first input channel. */
FIRN_INLINE void FIRN_SELF_BLOCK(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t ring,
                                 firn_generic_taps rows, firn_generic_taps columns, int32_t channel,
                                 const int32_t lanes) {
  const int32_t step = layer->x.dilation * layer->in_channels, channels = layer->out_channels;
  FIRN_SUM s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int32_t i = 0, row = rows.cell; i < rows.count; ++i, row = firn_ring_step(row, layer->y.dilation, ring)) {
    const FIRN_IN* cells = input + (row * layer->x.inputs + columns.cell) * layer->in_channels;
    const FIRN_WEIGHT* taps =
        (const FIRN_WEIGHT*)layer->weights + ((rows.tap + i) * layer->x.size + columns.tap) * channels + channel;
    for (int32_t j = 0; j < columns.count; ++j) {
      const FIRN_IN* x = cells + j * step;
      const FIRN_WEIGHT* w = taps + j * channels;
      s0 += (FIRN_FACTOR)(FIRN_LOAD(x[0])) * (FIRN_FACTOR)w[0];
      if (lanes == 1) continue;
      s1 += (FIRN_FACTOR)(FIRN_LOAD(x[FIRN_APART])) * (FIRN_FACTOR)w[1];
      s2 += (FIRN_FACTOR)(FIRN_LOAD(x[2 * FIRN_APART])) * (FIRN_FACTOR)w[2];
      s3 += (FIRN_FACTOR)(FIRN_LOAD(x[3 * FIRN_APART])) * (FIRN_FACTOR)w[3];
    }
  }
  const FIRN_SUM sums[4] = {s0, s1, s2, s3};
  for (int32_t lane = 0; lane < lanes; ++lane, ++channel) {
    const FIRN_SUM sum = sums[lane];
    output[channel] = (FIRN_OUT)(FIRN_FINISH(sum, channel));
  }
}

/* If the channels are apart, the layer is one group. */
FIRN_KERNEL void FIRN_SELF(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t first,
                           int32_t end, int32_t ring) {
  for (int32_t y = first; y < end; ++y) {
    firn_generic_taps rows = firn_window_taps(&layer->y, y);
    rows.cell = (int32_t)firn_ring_slot((uint32_t)rows.cell, (uint32_t)ring);
    for (int32_t x = 0; x < layer->x.outputs; ++x, output += layer->out_channels) {
      const firn_generic_taps columns = firn_window_taps(&layer->x, x);
      for (int32_t group = 0, channel = 0; channel < layer->out_channels; ++group) {
        const int32_t group_end = channel + layer->group_outputs;
        for (; channel + 4 <= group_end; channel += 4) {
          FIRN_SELF_BLOCK(layer, input + (FIRN_APART ? channel : group), output, ring, rows, columns, channel, 4);
        }
        for (; channel < group_end; ++channel) {
          FIRN_SELF_BLOCK(layer, input + (FIRN_APART ? channel : group), output, ring, rows, columns, channel, 1);
        }
      }
    }
  }
}
