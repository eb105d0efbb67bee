/* The constants of an integer LSTM, and its activation functions. */
#pragma once

#include "portable/int8/rescale.c.h"

typedef struct {
  const int8_t* weights;
  /* Pairs of mantissa and exponent: for each gate, the input's and the hidden state's; then those of the kept cell,
     the added cell and the new hidden state. */
  const int32_t* scales;
  const int16_t* table; /* sigmoid(i / 24) in units of 2^-16, less 2^15 */
  int32_t batch, steps, depth, units, time_major;
  int32_t zero; /* of the hidden state */
  int32_t cell_least, cell_most;
  int32_t cell_factor, cell_shift; /* from the cell state to a position in the table */
} firn_lstm;

/* The sigmoid or tanh, in units of 2^-15, of position / (3 * 4096). */
FIRN_INLINE int32_t firn_lstm_squash(const int16_t* table, int32_t position, int is_tanh) {
  const int32_t bits = is_tanh ? 8 : 9, size = position < 0 ? -position : position, index = size >> bits;
  int32_t excess = is_tanh ? 0x7FFF << 8 : 0x3FFF << 10; /* over one half */
  if (index < 255) excess = (table[index] << bits) + (size & ((1 << bits) - 1)) * (table[index + 1] - table[index]);
  if (position < 0) excess = -excess - 1;
  return is_tanh ? (excess + 128) >> 8 : (excess + (1 << 24) + 512) >> 10;
}

/* For 64-bit sums, TFLM rounds the mantissa to 16 bits, and the product once. */
FIRN_INLINE int32_t firn_lstm_rescale_wide(int64_t x, int32_t mantissa, int32_t exponent) {
  const int32_t factor = mantissa < 0x7FFF0000 ? (mantissa + 0x8000) >> 16 : 0x7FFF;
  return (int32_t)((x * factor + ((int64_t)1 << (14 - exponent))) >> (15 - exponent));
}
