/* A window over a channels-last image, and the kernel for its pixels. Distances along a row are in bytes. */
#pragma once

#include "common.c.h"

typedef struct {
  void (*kernel)(const void* constants, const void* taps, void* output, int32_t pixels);
  const void* constants;
  int32_t height, width, stride_y, pad_top;
  uint32_t dilation_y, input_height, row_bytes, tap_step;
  int32_t first_left, pixel_step;
  int32_t inner_end; /* the first output whose window passes the right edge */
  int32_t output_width, output_bytes;
  int32_t padding, padding_words;
  int32_t padded_run; /* the pixels that the padding lasts for */
} firn_sweep;
