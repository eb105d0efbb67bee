/* Assembly that the DSP kernels share. */
#pragma once

#include "naked.h"

/* clang-format off */

/* Turns `sum` into an int8 output, for a kernel that defines FIRN_NEGATIVE, FIRN_LOW and FIRN_HIGH.
 *   doubled: twice the mantissa, which wraps; adding the sum to the high word makes up for that
 *   shift:   the right shift less one, in the low byte; the last bit goes in the saturation
 *   offset:  an instruction that adds twice the zero point, and 1 for rounding
 * Rounding ties upward is exact unless a negative result survives the clamp. */
#define FIRN_REQUANTIZE(sum, doubled, shift, offset)              \
  "smmlar " sum ", " sum ", " doubled ", " sum "\n"               \
  ".if " FIRN_TEXT(FIRN_NEGATIVE) "\n"                            \
  "add " sum ", " sum ", " sum ", asr #31\n"                      \
  ".endif\n"                                                      \
  "asr " sum ", " sum ", " shift "\n"                             \
  offset "\n"                                                     \
  "ssat " sum ", #8, " sum ", asr #1\n"                           \
  ".if " FIRN_TEXT(FIRN_LOW) " + 128\n"                           \
  "cmp " sum ", #" FIRN_TEXT(FIRN_LOW) "\n"                       \
  "it lt\n"                                                       \
  "movlt " sum ", #" FIRN_TEXT(FIRN_LOW) "\n"                     \
  ".endif\n"                                                      \
  ".if " FIRN_TEXT(FIRN_HIGH) " - 127\n"                          \
  "cmp " sum ", #" FIRN_TEXT(FIRN_HIGH) "\n"                      \
  "it gt\n"                                                       \
  "movgt " sum ", #" FIRN_TEXT(FIRN_HIGH) "\n"                    \
  ".endif\n"

/* clang-format on */
