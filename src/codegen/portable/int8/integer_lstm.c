/* TFLM's integer LSTM, over a whole sequence. The gates are input, forget, candidate, output. */
#include "portable/int8/integer_lstm.c.h"

#define FIRN_SELF firn_integer_lstm
#define FIRN_SELF_PART firn_integer_lstm_part
#define FIRN_T int8_t
#define FIRN_SUM int32_t
#define FIRN_RESCALE firn_rescale
#define FIRN_LEAST (-128)
#define FIRN_MOST 127

/* A gate's sum over one vector, in units of 2^-12. The bias holds the vector's zero point. */
static int32_t FIRN_SELF_PART(const FIRN_T* x, const int8_t* weights, int32_t count, FIRN_SUM sum,
                              const int32_t* scale) {
  const FIRN_T* const end = x + count;
  while (x != end) sum += *x++ * *weights++;
  return firn_clamp(FIRN_RESCALE(sum, scale[0], scale[1]), INT16_MIN, INT16_MAX);
}

/* The weights and biases stand in the order of use: by unit, then by gate, the input's before the hidden state's. */
FIRN_KERNEL void FIRN_SELF(const firn_lstm* layer, const FIRN_SUM* all_biases, const FIRN_T* input,
                           const FIRN_T* hidden, const int16_t* cell, FIRN_T* sequence, FIRN_T* last_hidden,
                           int16_t* last_cell) {
  const int32_t units = layer->units, depth = layer->depth;
  const int32_t *const scales = layer->scales, *const kept = scales + 16, *const added = scales + 18,
                       *const shown = scales + 20;
  memmove(last_cell, cell, (size_t)(layer->batch * units) * sizeof *cell);
  for (int32_t image = 0; image < layer->batch; ++image, last_cell += units) {
    const FIRN_T* previous = hidden + image * units;
    for (int32_t step = 0; step < layer->steps; ++step) {
      const int32_t row = layer->time_major ? step * layer->batch + image : image * layer->steps + step;
      const int8_t* weights = layer->weights;
      const FIRN_SUM* biases = all_biases;
      FIRN_T* const output = sequence + row * units;
      for (int32_t unit = 0; unit < units; ++unit) {
        int32_t gates[4];
        for (int32_t gate = 0; gate < 4; ++gate, weights += depth + units, biases += 2) {
          const int32_t sum = FIRN_SELF_PART(input + row * depth, weights, depth, biases[0], scales + 4 * gate) +
                              FIRN_SELF_PART(previous, weights + depth, units, biases[1], scales + 4 * gate + 2);
          gates[gate] = firn_lstm_squash(layer->table, 3 * firn_clamp(sum, INT16_MIN, INT16_MAX), gate == 2);
        }
        int32_t state = firn_clamp(firn_rescale(gates[1] * last_cell[unit], kept[0], kept[1]), INT16_MIN, INT16_MAX) +
                        firn_clamp(firn_rescale(gates[0] * gates[2], added[0], added[1]), INT16_MIN, INT16_MAX);
        state = firn_clamp(state, layer->cell_least, layer->cell_most);
        last_cell[unit] = (int16_t)state;
        state = (state * layer->cell_factor + (1 << layer->cell_shift >> 1)) >> layer->cell_shift;
        state = firn_rescale(gates[3] * firn_lstm_squash(layer->table, state, 1), shown[0], shown[1]);
        output[unit] = (FIRN_T)(firn_clamp(state, FIRN_LEAST - layer->zero, FIRN_MOST - layer->zero) + layer->zero);
      }
      previous = output;
    }
    memcpy(last_hidden + image * units, previous, (size_t)units * sizeof *previous);
  }
}
