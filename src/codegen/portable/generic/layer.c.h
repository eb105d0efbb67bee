/* The description of a layer with a sliding window, for kernels that work on any element type. */
#pragma once

#include "common.c.h"

typedef struct {
  int32_t inputs, outputs, size, stride, dilation, pad;
} firn_generic_axis;

typedef struct {
  firn_generic_axis y, x;
  int32_t in_channels, out_channels;
  int32_t group_inputs, group_outputs; /* the channels of one group */
  int32_t input_zero, output_zero;
  int32_t low, high; /* of an integer result, less output_zero */
  const void* weights;
  const void* bias;
  const void* scales; /* for each output channel: a mantissa and a shift, or the float step of its int8 weights */
} firn_generic_layer;

/* The taps of one output cell that meet the image: `count` of them, from tap `tap` on input cell `cell`. */
typedef struct {
  int32_t tap, cell, count;
} firn_generic_taps;

FIRN_INLINE firn_generic_taps firn_window_taps(const firn_generic_axis* axis, int32_t index) {
  firn_generic_taps taps = {0, index * axis->stride - axis->pad, axis->size};
  for (; taps.cell < 0 && taps.count > 0; taps.cell += axis->dilation, --taps.count) ++taps.tap;
  while (taps.count > 0 && taps.cell + (taps.count - 1) * axis->dilation >= axis->inputs) --taps.count;
  if (taps.count == 0) taps.tap = taps.cell = 0;
  return taps;
}

/* For a transposed convolution: each next input cell meets the tap that is one stride earlier. */
FIRN_INLINE firn_generic_taps firn_transposed_taps(const firn_generic_axis* axis, int32_t index) {
  const int32_t position = index + axis->pad;
  firn_generic_taps taps;
  taps.cell = position < axis->size ? 0 : (position - axis->size) / axis->stride + 1;
  taps.tap = position - taps.cell * axis->stride;
  taps.count = firn_min(position / axis->stride + 1, axis->inputs) - taps.cell;
  if (taps.count <= 0) taps.tap = taps.cell = taps.count = 0;
  return taps;
}

/* The row `step` further in a ring of rows. */
FIRN_INLINE int32_t firn_ring_step(int32_t row, int32_t step, int32_t ring) {
  return row + step < ring ? row + step : row + step - ring;
}
