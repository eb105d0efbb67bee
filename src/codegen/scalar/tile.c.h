/* The generated functions of scalar/tile.h and scalar/patches.h, and what they take. */
#pragma once

#include "common.c.h"

typedef void firn_scalar_tile(const uint32_t* constants, const int32_t* patches, void* output, int32_t pixels);

/* Neighbouring columns of a tile's windows, in which no window passes the image's left or right edge. */
typedef struct {
  int32_t run_bytes;  /* of the input, in a row */
  int32_t skip_bytes; /* of the patches, from the end of a row's run to the next */
  int32_t list_bytes;
  const int8_t* zeros_end;
  const int8_t* const* lists[3]; /* for each pixel, the rows of its window; null in the padding */
  int32_t ends[3];               /* and where the run ends in them */
} firn_scalar_segment;

/* Channels count bytes. */
typedef struct {
  int32_t input_height, input_width, input_channels;
  int32_t output_width, output_stride;
  int32_t height, width, stride_y, stride_x, dilation_y, dilation_x, pad_top, pad_left;
  int32_t group_inputs, group_outputs, group_words; /* the last of the constants */
  int32_t longest_run;                              /* in taps */
  int32_t tap_words, patch_words;
  const int8_t* zeros_end; /* of zero points, as many as the longest run has */
  const void* no_rows;     /* a list of nulls */
  const uint32_t* constants;
  firn_scalar_tile* tile;
} firn_scalar_window;
