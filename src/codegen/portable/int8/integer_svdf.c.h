/* The constants of an integer SVDF. */
#pragma once

#include "portable/int8/rescale.c.h"

typedef struct {
  const int8_t* features;
  const int32_t* bias;
  int32_t batch, depth, units, rank, length;
  int32_t input_zero, memory_zero, result_zero;
  int32_t response_mantissa, response_exponent, result_mantissa, result_exponent;
} firn_svdf;
