/* What the two dense kernels share. Both define FIRN_SCALED; see dsp/patches.h. */
#pragma once

#include "assembler/naked.c.h"

typedef struct {
  const uint32_t* weights; /* see dsp/dense.c */
  int32_t depth;           /* filled up to whole rounds of the loop */
  int32_t channels;        /* at least four */
  int32_t doubled, shift;  /* of the first channel */
  int32_t offset;          /* twice the output's zero point, plus 1 */
} firn_dsp_dense_layer;

/* clang-format off */

/* `odd` comes with four inputs. */
#define FIRN_UNPACK_INPUTS(even, odd)     \
  "sxtb16 " even ", " odd "\n"            \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"      \
  "eor " odd ", " odd ", #0x007F007F\n"   \
  ".else\n"                               \
  "sxtb16 " odd ", " odd ", ror #8\n"     \
  ".endif\n"

/* Adds the products of those inputs with a word of weights. */
#define FIRN_DOT_WORD(sum, weights, even, odd, spare)  \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"                   \
  "smlad " sum ", " even ", " weights ", " sum "\n"    \
  "sxtb16 " weights ", " weights "\n"                  \
  ".else\n"                                            \
  "sxtb16 " spare ", " weights "\n"                    \
  "smlad " sum ", " even ", " spare ", " sum "\n"      \
  "sxtb16 " weights ", " weights ", ror #8\n"          \
  ".endif\n"                                           \
  "smlad " sum ", " odd ", " weights ", " sum "\n"

/* clang-format on */
