/* The skeleton of the matrix kernels, tile.c and dense.c. Both keep eight sums at a time, which is all that VMLADAVA
 * can have: it adds only to even registers.
 *
 *   r0 r2 r4 r6, r8 r10 r12 lr   the sums, which become the lanes of q0 and of q1
 *   r1                           the stream of constants
 *   r3                           the input
 *   r11                          the channels that are left; in its top byte, the count of a deep layer's rounds
 *   q4, q5, q6                   the output's zero point; with FIRN_UNIFORM, the one mantissa and the one exponent
 *
 * The stream starts with a word each for q4, q5 and q6. Then, for each block of channels, come the weights, 16 for each
 * channel in turn; the rest of a depth is filled up only to whole words. The block's biases and scales follow. */
#pragma once

#include "helium/assembly.c.h"

/* clang-format off */

#define FIRN_MVE_DEPTH FIRN_TEXT(FIRN_DEPTH)
#define FIRN_MVE_STEPS "(" FIRN_MVE_DEPTH " >> 4)"
#define FIRN_MVE_REST "(" FIRN_MVE_DEPTH " & 15)"
#define FIRN_MVE_REST_BYTES "((" FIRN_MVE_REST " + 3) & 28)"

#define FIRN_MVE_ENTER                  \
  "push {r4-r11, lr}\n"                 \
  "vpush {d8-d13}\n"                    \
  "ldrd r4, r5, [r0], #12\n"            \
  "vdup.16 q4, r4\n"                    \
  ".if " FIRN_TEXT(FIRN_UNIFORM) "\n"   \
  "vdup.32 q5, r5\n"                    \
  "ldr r5, [r0, #-4]\n"                 \
  "vdup.32 q6, r5\n"                    \
  ".endif\n"

#define FIRN_MVE_LEAVE \
  "vpop {d8-d13}\n"    \
  "pop {r4-r11, pc}\n"

/* The last step of a depth loads only the inputs that there are; the others become zero. */
#define FIRN_MVE_PREDICATE_REST     \
  ".if " FIRN_MVE_REST "\n"         \
  "movs r0, #" FIRN_MVE_REST "\n"   \
  "vctp.8 r0\n"                     \
  ".endif\n"

/* A load reaches 127 bytes from its base. Over a greater depth the base moves, and FIRN_MVE_REWIND takes it back. */
#define FIRN_MVE_LOAD(load, vector, base)         \
  ".if " FIRN_MVE_DEPTH " <= 128\n"               \
  load " " vector ", [" base ", #.Lfirn_at]\n"    \
  ".else\n"                                       \
  load " " vector ", [" base "], #16\n"           \
  ".endif\n"

#define FIRN_MVE_REWIND(base)                         \
  ".if " FIRN_MVE_DEPTH " > 4080\n"                   \
  "movw r0, #((" FIRN_MVE_DEPTH " + 15) & ~15)\n"     \
  "sub " base ", " base ", r0\n"                      \
  ".elseif " FIRN_MVE_DEPTH " > 128\n"                \
  "subw " base ", " base ", #((" FIRN_MVE_DEPTH " + 15) & ~15)\n" \
  ".endif\n"

/* One block's sums, into q0 and q1. The kernel defines FIRN_INPUTS and FIRN_LAST_INPUTS, which load a step's inputs, and
 * FIRN_PRODUCTS(instruction, bytes of each channel's weights). After the first step, FIRN_ROUNDS rounds of
 * FIRN_UNROLLED steps are a loop, and the other steps are written out. */
#define FIRN_MVE_STEP(multiply) FIRN_INPUTS FIRN_PRODUCTS(multiply, "16") ".set .Lfirn_at, .Lfirn_at + 16\n"
#define FIRN_MVE_SUMS                                                                                   \
  ".set .Lfirn_at, 0\n"                                                                                 \
  ".if " FIRN_MVE_STEPS "\n"                                                                            \
    FIRN_MVE_STEP("vmladav.s8")                                                                         \
    ".if " FIRN_TEXT(FIRN_ROUNDS) "\n"                                                                  \
      "add r11, r11, #((256 - " FIRN_TEXT(FIRN_ROUNDS) ") << 24)\n"                                     \
      "9:\n"                                                                                            \
      ".rept " FIRN_TEXT(FIRN_UNROLLED) "\n" FIRN_MVE_STEP("vmladava.s8") ".endr\n"                     \
      "adds r11, r11, #(1 << 24)\n"                                                                     \
      "bcc 9b\n"                                                                                        \
    ".endif\n"                                                                                          \
    ".rept " FIRN_MVE_STEPS " - 1 - (" FIRN_TEXT(FIRN_ROUNDS) " * " FIRN_TEXT(FIRN_UNROLLED) ")\n"      \
      FIRN_MVE_STEP("vmladava.s8")                                                                      \
    ".endr\n"                                                                                           \
    ".if " FIRN_MVE_REST "\n" FIRN_LAST_INPUTS FIRN_PRODUCTS("vmladava.s8", FIRN_MVE_REST_BYTES) ".endif\n" \
  ".else\n"                                                                                             \
    FIRN_LAST_INPUTS FIRN_PRODUCTS("vmladav.s8", FIRN_MVE_REST_BYTES)                                   \
  ".endif\n"                                                                                            \
  "vmov q0[2], q0[0], r0, r4\n"                                                                         \
  "vmov q0[3], q0[1], r2, r6\n"                                                                         \
  "vmov q1[2], q1[0], r8, r12\n"                                                                        \
  "vmov q1[3], q1[1], r10, lr\n"

/* Rescales q0 and q1 alike. */
#define FIRN_MVE_RESCALE_BOTH(mantissas, exponents) \
  "vqrdmulh.s32 q0, q0, " mantissas "\n"            \
  "vqrdmulh.s32 q1, q1, " mantissas "\n"            \
  FIRN_MVE_BIAS_TIES("q0", "q2")                    \
  FIRN_MVE_BIAS_TIES("q1", "q2")                    \
  "vrshl.s32 q0, q0, " exponents "\n"               \
  "vrshl.s32 q1, q1, " exponents "\n"

/* The results of q0 and q1, by turns, in the low bytes of the halfwords of q0. */
#define FIRN_MVE_NARROW_BOTH    \
  "vqmovnb.s32 q0, q0\n"        \
  "vqmovnt.s32 q0, q1\n"        \
  "vqadd.s16 q0, q0, q4\n"      \
  "vqmovnb.s16 q0, q0\n"        \
  FIRN_MVE_CLAMP("q0", "q2")

/* clang-format on */
