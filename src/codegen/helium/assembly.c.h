/* Pieces of assembly that the Helium kernels share. A kernel that uses one defines the parameters that it names. */
#pragma once

#include "dsp/assembly.c.h"

/* clang-format off */

/* to = from + amount, for a constant of -4095 to 65535. A large one passes through r0. */
#define FIRN_MVE_ADD(to, from, amount)           \
  ".if (" amount ") < 0\n"                       \
  "subw " to ", " from ", #-(" amount ")\n"      \
  ".elseif (" amount ") < 4096\n"                \
  "addw " to ", " from ", #(" amount ")\n"       \
  ".else\n"                                      \
  "movw r0, #(" amount ")\n"                     \
  "add " to ", " from ", r0\n"                   \
  ".endif\n"

/* The shift that follows rounds ties upward. This makes it round them away from zero, where FIRN_NEGATIVE says that a
 * negative result can survive the clamp. */
#define FIRN_MVE_BIAS_TIES(sums, spare)          \
  ".if " FIRN_TEXT(FIRN_NEGATIVE) "\n"           \
  "vshr.s32 " spare ", " sums ", #31\n"          \
  "vadd.i32 " sums ", " sums ", " spare "\n"     \
  ".endif\n"

/* Rescales four sums by the mantissas (words) and the exponents (bytes) that `stream` points to. With FIRN_SHIFTS_LEFT,
 * the exponents' positive parts come first, and a lane that is not shifted right has no ties to bias. */
#define FIRN_MVE_RESCALE(sums, spare, stream)                             \
  ".if " FIRN_TEXT(FIRN_SHIFTS_LEFT) "\n"                                 \
  "vldrb.s32 " spare ", [" stream "], #4\n"                               \
  "vshl.s32 " sums ", " sums ", " spare "\n"                              \
  ".endif\n"                                                              \
  "vldrw.32 " spare ", [" stream "], #16\n"                               \
  "vqrdmulh.s32 " sums ", " sums ", " spare "\n"                          \
  ".if " FIRN_TEXT(FIRN_SHIFTS_LEFT) " & " FIRN_TEXT(FIRN_NEGATIVE) "\n"  \
  "vldrb.s32 " spare ", [" stream "]\n"                                   \
  "vand " spare ", " spare ", " sums "\n"                                 \
  "vshr.s32 " spare ", " spare ", #31\n"                                  \
  "vadd.i32 " sums ", " sums ", " spare "\n"                              \
  ".else\n"                                                               \
  FIRN_MVE_BIAS_TIES(sums, spare)                                         \
  ".endif\n"                                                              \
  "vldrb.s32 " spare ", [" stream "], #4\n"                               \
  "vrshl.s32 " sums ", " sums ", " spare "\n"

/* Limits bytes to FIRN_LOW and FIRN_HIGH. */
#define FIRN_MVE_CLAMP(bytes, spare)                            \
  ".if " FIRN_TEXT(FIRN_LOW) " + 128\n"                         \
  "vmov.i8 " spare ", #(" FIRN_TEXT(FIRN_LOW) " & 255)\n"       \
  "vmax.s8 " bytes ", " bytes ", " spare "\n"                   \
  ".endif\n"                                                    \
  ".if " FIRN_TEXT(FIRN_HIGH) " - 127\n"                        \
  "vmov.i8 " spare ", #(" FIRN_TEXT(FIRN_HIGH) " & 255)\n"      \
  "vmin.s8 " bytes ", " bytes ", " spare "\n"                   \
  ".endif\n"

/* clang-format on */
