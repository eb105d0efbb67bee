#pragma once

#include "common.c.h"

typedef struct {
  const uint32_t* weights; /* see dsp/depthwise_pixel.c */
  int32_t taps;
  int32_t channels; /* at least four */
  int32_t offset;   /* twice the output's zero point, plus 1 */
} firn_dsp_depthwise_layer;
