/* A dense layer on one vector, a block of channels at a time. The last block ends with the last channel. */
#include "common.c.h"

#define FIRN_SELF firn_scalar_dense
#define FIRN_INPUT int8_t
#define FIRN_OUTPUT int8_t
#define FIRN_BLOCK 8
#define FIRN_STEP_WORDS 2     /* of the weights of one input */
#define FIRN_HEADER_WORDS 5   /* the depth, the channels, and the scaling's header */
#define FIRN_SCALING_WORDS 16 /* of each block, after the header */
#define FIRN_PIECE 0          /* the most inputs whose sums can be taken apart; 0 for any number */
#define FIRN_FOLDS 0          /* whether the input comes in pieces, with the sums kept in `partial` between them */
#define FIRN_DOT(sums, weights, input, count) (void)(input)
#define FIRN_OUTPUTS(header, scaling, sums, output) (void)(output)

/* `input` points to element `first`. */
FIRN_KERNEL void FIRN_SELF(const uint32_t* layer, const uint32_t* weights, const FIRN_INPUT* input, FIRN_OUTPUT* output,
                           int32_t first, int32_t end, int32_t* partial) {
  const uint32_t* scaling = layer + FIRN_HEADER_WORDS;
  int32_t block[FIRN_FOLDS ? 1 : FIRN_BLOCK];
  int32_t* sums = FIRN_FOLDS ? partial : block;
  for (int32_t left = (int32_t)layer[1]; left > 0; left -= FIRN_BLOCK, scaling += FIRN_SCALING_WORDS) {
    if (!FIRN_FOLDS || first == 0) {
      FIRN_UNROLL(8)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) ((volatile int32_t*)sums)[i] = 0; /* no call of memset */
    }
    int32_t at = FIRN_FOLDS ? first : 0;
    for (; FIRN_PIECE > 0 && end - at > FIRN_PIECE; at += FIRN_PIECE) {
      FIRN_DOT(sums, weights + at * FIRN_STEP_WORDS, input + (at - first), FIRN_PIECE);
    }
    FIRN_DOT(sums, weights + at * FIRN_STEP_WORDS, input + (FIRN_FOLDS ? at - first : at), end - at);
    weights += layer[0] * FIRN_STEP_WORDS;
    if (FIRN_FOLDS) {
      sums += FIRN_BLOCK;
    } else {
      FIRN_OUTPUTS(layer + 2, scaling, sums, output);
      output += firn_clamp(left - FIRN_BLOCK, 0, FIRN_BLOCK);
    }
  }
  /* Only now, since the output may lie on the input. */
  if (!FIRN_FOLDS || end != (int32_t)layer[0]) return;
  scaling = layer + FIRN_HEADER_WORDS;
  for (int32_t left = (int32_t)layer[1]; left > 0; left -= FIRN_BLOCK, scaling += FIRN_SCALING_WORDS) {
    FIRN_OUTPUTS(layer + 2, scaling, partial, output);
    partial += FIRN_BLOCK;
    output += firn_clamp(left - FIRN_BLOCK, 0, FIRN_BLOCK);
  }
}
