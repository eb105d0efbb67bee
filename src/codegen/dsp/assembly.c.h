/* Assembly that the DSP kernels share. */
#pragma once

#include "assembler/naked.c.h"

/* clang-format off */

/* Turns `sum` into an int8 output, for a kernel that defines FIRN_NEGATIVE, FIRN_SHIFTS_LEFT, FIRN_LOW and FIRN_HIGH.
 *   doubled: twice the mantissa, which wraps; adding the sum to the high word makes up for that
 *   shift:   the right shift less one, in the low byte; the last bit goes in the saturation
 *   offset:  an instruction that adds twice the zero point, and 1 for rounding
 * With FIRN_SHIFTS_LEFT, a shift may instead be 0x80 plus a left shift, for a multiplier of 0.5 or more, which rounds once.
 * Rounding ties upward is exact unless a negative result survives the clamp. */
#define FIRN_REQUANTIZE(sum, doubled, shift, offset)              \
  ".if " FIRN_TEXT(FIRN_SHIFTS_LEFT) "\n"                                \
  "tst " shift ", #0x80\n"                                        \
  "ittt ne\n"                                                     \
  "eorne " shift ", " shift ", #0x80\n"                           \
  "lslne " sum ", " sum ", " shift "\n"                           \
  "eorne " shift ", " shift ", #0x80\n"                           \
  "smmlar " sum ", " sum ", " doubled ", " sum "\n"               \
  "ittee ne\n"                                                    \
  "ssatne " sum ", #16, " sum "\n"                                \
  "lslne " sum ", " sum ", #1\n"                                  \
  "addeq " sum ", " sum ", " sum ", asr #31\n"                    \
  "asreq " sum ", " sum ", " shift "\n"                           \
  ".else\n"                                                       \
  "smmlar " sum ", " sum ", " doubled ", " sum "\n"               \
  ".if " FIRN_TEXT(FIRN_NEGATIVE) "\n"                            \
  "add " sum ", " sum ", " sum ", asr #31\n"                      \
  ".endif\n"                                                      \
  "asr " sum ", " sum ", " shift "\n"                             \
  ".endif\n"                                                      \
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
