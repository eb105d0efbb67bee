/* The constants of an int8 convolution or dense layer, for the kernels in plain C. */
#pragma once

#include "portable/int8/scaling.c.h"

typedef struct {
  const int8_t* weights; /* by group, block of channels, depth, then channel in the block; filled up with zeros */
  const int32_t* biases; /* likewise; the input's zero point is folded in */
  int32_t depth;
  int32_t channels; /* in one group */
  int32_t output_stride;
  firn_scaling scaling;
} firn_tile_layer;
