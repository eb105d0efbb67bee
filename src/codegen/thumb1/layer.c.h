/* The constants of an int8 layer for Armv6-M, which has eight handy registers and one 32-bit multiply. Each kernel
 * there first leaves a pixel's sums for all channels in the scratch, and thumb1/outputs.c then requantizes them. */
#pragma once

#include "common.c.h"

typedef struct {
  const int32_t* scales; /* for each channel: the bias, the mantissa, the right shift */
  int32_t offset;        /* twice the output's zero point, plus 1 */
  int32_t low, high;
  int32_t channels; /* in one group */
  const uint8_t* weights;
  int32_t depth;
  int32_t output_stride;
} firn_thumb1_layer;
