/* Pooling of any element type. */
#include "portable/generic/layer.c.h"

#define FIRN_SELF firn_generic_pool
#define FIRN_IN float
#define FIRN_OUT float
#define FIRN_SUM float
#define FIRN_START 0
#define FIRN_COMBINE(sum, x) sum + x
/* It may use `cells`, the number of those that were combined. */
#define FIRN_FINISH(sum) sum / (float)cells

FIRN_KERNEL void FIRN_SELF(const firn_generic_layer* layer, const FIRN_IN* input, FIRN_OUT* output, int32_t first,
                           int32_t end, int32_t ring) {
  const int32_t channels = layer->in_channels;
  for (int32_t y = first; y < end; ++y) {
    firn_generic_taps rows = firn_window_taps(&layer->y, y);
    rows.cell = (int32_t)firn_ring_slot((uint32_t)rows.cell, (uint32_t)ring);
    for (int32_t column = 0; column < layer->x.outputs; ++column) {
      const firn_generic_taps columns = firn_window_taps(&layer->x, column);
      const int32_t cells = rows.count * columns.count;
      (void)cells;
      for (int32_t channel = 0; channel < channels; ++channel) {
        FIRN_SUM sum = FIRN_START;
        for (int32_t i = 0, row = rows.cell; i < rows.count; ++i, row = firn_ring_step(row, 1, ring)) {
          const FIRN_IN* values = input + (row * layer->x.inputs + columns.cell) * channels + channel;
          for (int32_t j = 0; j < columns.count; ++j) {
            const FIRN_IN x = values[j * channels];
            sum = FIRN_COMBINE(sum, x);
          }
        }
        *output++ = (FIRN_OUT)(FIRN_FINISH(sum));
      }
    }
  }
}
