/* A dense layer on one vector, four channels at a time. No weight is used twice, so the input is unpacked in registers.
 *
 * The weights are a stream with, for each four channels: their biases; a word of each for every four inputs; and,
 * unless one scale serves all, the doubled mantissas and a word of shifts. Where four does not divide the channels, the
 * last four overlap those before. */
#include "dsp/assembly.c.h"
#include "dsp/dense.c.h"

#define FIRN_SELF firn_dsp_dense
#define FIRN_STEPS 8   /* of four inputs, unrolled */
#define FIRN_SCALED 0  /* see dsp/patches.h */
#define FIRN_UNIFORM 0 /* whether the layer's one scale serves all channels */
#define FIRN_NEGATIVE 1
#define FIRN_SHIFTS_LEFT 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

#define FIRN_OUTPUT(sum, doubled, index)                                 \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"                                     \
  "asrs " sum ", " sum ", #8\n"                                          \
  ".endif\n"                                                             \
  ".if " FIRN_TEXT(FIRN_UNIFORM) "\n"                                    \
  FIRN_REQUANTIZE(sum, "r8", "r12", "qadd " sum ", " sum ", lr")         \
  ".else\n"                                                              \
  FIRN_REQUANTIZE(sum, doubled, "r12", "qadd " sum ", " sum ", lr")      \
  "lsr r12, r12, #8\n"                                                   \
  ".endif\n"                                                             \
  "strb " sum ", [r1, #" index "]\n"

/* r0 weights, r1 input, r2 its end, r12 and r3 its even and odd bytes, r4-r7 sums, r8-r11 weights. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const firn_dsp_dense_layer *layer, FIRN_UNUSED const int8_t *input,
                          FIRN_UNUSED int8_t *output) {
  __asm volatile(
      "push {r4-r11, lr}\n"
      "ldm r0, {r0, r3, r4, r8, r12, lr}\n"
      "add r4, r2\n"
      "subs r4, #4\n"
      "push {r1, r2, r4, r8, r12, lr}\n" /* input, output, the last output, the one mantissa and shift, offset */
      "adds r2, r1, r3\n"
      "1:\n"
      "ldr r1, [sp]\n"
      "ldm r0!, {r4-r7}\n"
      "2:\n"
      ".rept " FIRN_TEXT(FIRN_STEPS) "\n"
      "ldr r3, [r1], #4\n"
      "ldr r8, [r0], #4\n"
      "ldr r9, [r0], #4\n"
      "ldr r10, [r0], #4\n"
      "ldr r11, [r0], #4\n"
      FIRN_UNPACK_INPUTS("r12", "r3")
      FIRN_DOT_WORD("r4", "r8", "r12", "r3", "lr")
      FIRN_DOT_WORD("r5", "r9", "r12", "r3", "lr")
      FIRN_DOT_WORD("r6", "r10", "r12", "r3", "lr")
      FIRN_DOT_WORD("r7", "r11", "r12", "r3", "lr")
      ".endr\n"
      "cmp r1, r2\n"
      "bne 2b\n"
      ".if " FIRN_TEXT(FIRN_UNIFORM) "\n"
      "ldr r8, [sp, #12]\n"
      "ldr r12, [sp, #16]\n"
      ".else\n"
      "ldm r0!, {r8-r12}\n"
      ".endif\n"
      "ldr r1, [sp, #4]\n"
      "ldr r3, [sp, #8]\n"
      "ldr lr, [sp, #20]\n"
      FIRN_OUTPUT("r4", "r8", "0")
      FIRN_OUTPUT("r5", "r9", "1")
      FIRN_OUTPUT("r6", "r10", "2")
      FIRN_OUTPUT("r7", "r11", "3")
      "adds r1, #4\n"
      "str r1, [sp, #4]\n"
      "subs r1, r1, r3\n"
      "ble 1b\n"
      "str r3, [sp, #4]\n"
      "cmp r1, #4\n"
      "blt 1b\n"
      "add sp, #24\n"
      "pop {r4-r11, pc}\n");
}

/* clang-format on */
