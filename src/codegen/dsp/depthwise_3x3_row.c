/* One output row of a 3x3 depthwise convolution. It slides along the row with one channel's weights in registers,
 * so each input is loaded once for the three outputs that it takes part in.
 *
 * For each channel the weights, w[row][column], are five words: bytes 00 01 10 11; bytes 02 20 12 21; the shift, the
 * number of rounds and the halfword 22; the bias; the doubled mantissa. */
#include "dsp/assembly.c.h"

#define FIRN_SELF firn_dsp_depthwise_3x3_row
#define FIRN_CHANNELS 8
#define FIRN_STRIDE 1
#define FIRN_PAD_LEFT 1
#define FIRN_PAD_RIGHT 1
#define FIRN_COLUMNS 8 /* of the input that are read */
#define FIRN_OUTPUT_WIDTH 8
#define FIRN_ROUND 3 /* outputs in one round of the loop; 0 for no loop */
#define FIRN_REST 1  /* outputs after the loop, the last one apart */
#define FIRN_INPUT_ZERO (-128)
#define FIRN_OFFSET (-255) /* twice the output's zero point, plus 1 */
#define FIRN_NEGATIVE 1
#define FIRN_SHIFTS_LEFT 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

/* r0-r2 input rows, r3 output; r4-r6 each a column's upper two weights, r7-r8 the bottom row's; r9 the older sum, r10
 * the newer one or the bias; r11 the mantissa; r12 a column's upper two inputs, lr its bottom one. */
#define FIRN_ADVANCING(instruction, value, pointer)                         \
  ".if " FIRN_TEXT(FIRN_CHANNELS) " >> 8\n"                                 \
  instruction " " value ", [" pointer "]\n"                                 \
  "addw " pointer ", " pointer ", #" FIRN_TEXT(FIRN_CHANNELS) "\n"          \
  ".else\n"                                                                 \
  instruction " " value ", [" pointer "], #" FIRN_TEXT(FIRN_CHANNELS) "\n"  \
  ".endif\n"

#define FIRN_LOAD                      \
  FIRN_ADVANCING("ldrsb", "r12", "r0") \
  FIRN_ADVANCING("ldrsb", "lr", "r1")  \
  "pkhbt r12, r12, lr, lsl #16\n"      \
  FIRN_ADVANCING("ldrsb", "lr", "r2")

#define FIRN_LOAD_OR_PAD(padded)              \
  ".if " FIRN_TEXT(padded) "\n"               \
  "mov lr, #" FIRN_TEXT(FIRN_INPUT_ZERO) "\n" \
  "pkhbt r12, lr, lr, lsl #16\n"              \
  ".else\n"                                   \
  FIRN_LOAD                                   \
  ".endif\n"

/* A column is the left one of one output, the middle one of another, and the right one of a third. */
#define FIRN_LEFT(sum)                 \
  "smlad " sum ", r12, r4, r10\n"      \
  "smlabb " sum ", lr, r7, " sum "\n"

#define FIRN_MIDDLE(from)          \
  "smlad r9, r12, r5, " from "\n"  \
  "smlabt r9, lr, r7, r9\n"

#define FIRN_RIGHT                                                            \
  "smlad r9, r12, r6, r9\n"                                                   \
  "smlabt r9, lr, r8, r9\n"                                                   \
  FIRN_REQUANTIZE("r9", "r11", "r8", "add r9, r9, #" FIRN_TEXT(FIRN_OFFSET))  \
  FIRN_ADVANCING("strb", "r9", "r3")

#if FIRN_STRIDE == 1
#define FIRN_SLIDE FIRN_MIDDLE("r10") "ldr r10, [sp, #12]\n" FIRN_LEFT("r10")
#define FIRN_FIRST "str r10, [sp, #12]\n" FIRN_LOAD_OR_PAD(FIRN_PAD_LEFT) FIRN_LEFT("r10") FIRN_LOAD FIRN_SLIDE
#define FIRN_NEXT FIRN_LOAD FIRN_RIGHT FIRN_SLIDE
#define FIRN_LAST FIRN_LOAD_OR_PAD(FIRN_PAD_RIGHT) FIRN_RIGHT
#else
#define FIRN_FIRST FIRN_LOAD_OR_PAD(FIRN_PAD_LEFT) FIRN_LEFT("r9")
#define FIRN_NEXT FIRN_LOAD FIRN_MIDDLE("r9") FIRN_LOAD FIRN_RIGHT FIRN_LEFT("r9")
#define FIRN_LAST FIRN_LOAD FIRN_MIDDLE("r9") FIRN_LOAD_OR_PAD(FIRN_PAD_RIGHT) FIRN_RIGHT
#endif

/* `outside` has bit 0 set if the top row is padding, and bit 1 if the bottom one is; such a row may point to any
 * other. Its weights go into the bias and become zero. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const uint32_t *weights, FIRN_UNUSED const int8_t *const *rows,
                          FIRN_UNUSED int32_t outside, FIRN_UNUSED int8_t *output) {
  __asm volatile(
      "push {r4-r11, lr}\n"
      "mov lr, r0\n"
      "mov r9, r2\n"
      "movw r12, #" FIRN_TEXT(FIRN_CHANNELS) " * 5\n"
      "add r12, r0, r12, lsl #2\n"
      "sub sp, #4\n"          /* the bias */
      "push {r9, r12, lr}\n"  /* outside, the weights' end, the weights */
      "ldm r1, {r0-r2}\n"
      "1:\n"
      "ldm lr!, {r4, r6, r8, r10, r11}\n"
      "str lr, [sp, #8]\n"
      "sxtb16 r5, r4, ror #8\n"
      "sxtb16 r4, r4\n"
      "sxtb16 r7, r6, ror #8\n"
      "sxtb16 r6, r6\n"
      "cmp r9, #0\n"
      "bne 4f\n"
      "2:\n"
      FIRN_FIRST
      ".if " FIRN_TEXT(FIRN_ROUND) "\n"
      "3:\n"
      ".rept " FIRN_TEXT(FIRN_ROUND) "\n"
      FIRN_NEXT
      ".endr\n"
      "sub r8, r8, #0x100\n"
      "tst r8, #0xFF00\n"
      "bne 3b\n"
      ".endif\n"
      ".rept " FIRN_TEXT(FIRN_REST) "\n"
      FIRN_NEXT
      ".endr\n"
      FIRN_LAST
      "movw r4, #" FIRN_TEXT(FIRN_COLUMNS) " * " FIRN_TEXT(FIRN_CHANNELS) " - 1\n"
      "subs r0, r0, r4\n"
      "subs r1, r1, r4\n"
      "subs r2, r2, r4\n"
      "movw r4, #" FIRN_TEXT(FIRN_OUTPUT_WIDTH) " * " FIRN_TEXT(FIRN_CHANNELS) " - 1\n"
      "subs r3, r3, r4\n"
      "ldm sp, {r9, r12, lr}\n"
      "cmp lr, r12\n"
      "bne 1b\n"
      "add sp, #16\n"
      "pop {r4-r11, pc}\n"
      "4:\n"
      "mov lr, #" FIRN_TEXT(FIRN_INPUT_ZERO) "\n"
      "lsls r9, r9, #31\n" /* the top row to the sign, the bottom one to the carry */
      "bpl 5f\n"
      "smlabb r10, lr, r4, r10\n"
      "smlabb r10, lr, r5, r10\n"
      "smlabb r10, lr, r6, r10\n"
      "bfc r4, #0, #16\n"
      "bfc r5, #0, #16\n"
      "bfc r6, #0, #16\n"
      "bcc 2b\n"
      "5:\n"
      "smlabb r10, lr, r7, r10\n"
      "smlabt r10, lr, r7, r10\n"
      "smlabt r10, lr, r8, r10\n"
      "mov r7, #0\n"
      "uxth r8, r8\n"
      "b 2b\n");
}

/* clang-format on */
