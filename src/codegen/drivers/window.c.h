/* The geometry of a window over a channels-last image, for kernels that layers of any shape share. */
#pragma once

#include "common.c.h"

typedef struct {
  int32_t input_height, input_width, input_channels, input_zero;
  int32_t output_width, output_channels;
  int32_t height, width, stride_y, stride_x, dilation_y, dilation_x, pad_top, pad_left;
} firn_window;
