/* An int8 dense layer on one vector, a block of channels at a time. A family may bind its own inner loop. */
#include "portable/int8/tile.c.h"

#define FIRN_SELF firn_dense
#define FIRN_SELF_DOT firn_dense_dot
#define FIRN_BLOCK 8
#define FIRN_STEPS 1     /* of the plain inner loop, unrolled */
#define FIRN_FOLDS 0     /* whether the input comes in pieces, with the sums kept in `partial` between them */
#define FIRN_SUM_SHIFT 0 /* the sums, and the biases, are this many bits too far left */
#define FIRN_NIBBLES 0   /* whether a byte holds two weights */
#define FIRN_LOW (-128)
#define FIRN_HIGH 127
/* Adds the products of `count` inputs to the block's sums. */
#define FIRN_DOT FIRN_SELF_DOT

FIRN_INLINE void FIRN_SELF_DOT(int32_t* sums, const int8_t* weights, const int8_t* input, int32_t count) {
  FIRN_UNROLL(FIRN_STEPS)
  for (const int8_t* const end = input + count; input != end; weights += FIRN_BLOCK >> FIRN_NIBBLES) {
    const int32_t x = *input++;
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] += x * (FIRN_NIBBLES ? firn_nibble(weights, i) : weights[i]);
  }
}

/* `input` points to element `first`. */
FIRN_KERNEL void FIRN_SELF(const firn_tile_layer* layer, const int8_t* input, int8_t* output, int32_t first,
                           int32_t end, int32_t* partial) {
  const int32_t* const start = first == 0 ? layer->biases : partial;
  const firn_scaling scaling = layer->scaling;
  for (int32_t channel = 0; channel < layer->channels; channel += FIRN_BLOCK) {
    int32_t sums[FIRN_BLOCK], block[FIRN_BLOCK];
    int32_t* const results = FIRN_FOLDS ? partial + channel : block;
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) sums[i] = start[channel + i];
    FIRN_DOT(sums, layer->weights + ((channel * layer->depth + first * FIRN_BLOCK) >> FIRN_NIBBLES), input,
             end - first);
    FIRN_UNROLL(8)
    for (int32_t i = 0; i < FIRN_BLOCK; ++i) results[i] = sums[i];
#if !FIRN_FOLDS
    const int32_t count = firn_min(FIRN_BLOCK, layer->channels - channel);
    for (int32_t i = 0; i < count; ++i) {
      *output++ = firn_to_int8(firn_scale_sum(&scaling, block[i] >> FIRN_SUM_SHIFT, channel + i), FIRN_LOW, FIRN_HIGH);
    }
#endif
  }
#if FIRN_FOLDS
  for (int32_t i = 0; end == layer->depth && i < layer->channels; ++i) {
    output[i] = firn_to_int8(firn_scale_sum(&scaling, partial[i] >> FIRN_SUM_SHIFT, i), FIRN_LOW, FIRN_HIGH);
  }
#endif
}
