/* One output pixel of a depthwise convolution of any window: four channels and two taps at a time.
 *
 * The weights are a stream with, for each four channels: their biases; if the taps are odd, a word with the first
 * tap's weights; for each further two taps, a word for channels 0 and 1 and one for 2 and 3; the doubled mantissas;
 * and a word of shifts. Where four does not divide the channels, the last four overlap those before. */
#include "dsp/assembly.c.h"
#include "dsp/depthwise_pixel.c.h"

#define FIRN_SELF firn_dsp_depthwise_pixel
#define FIRN_ODD 1 /* whether the number of taps, at least two, is odd */
#define FIRN_NEGATIVE 1
#define FIRN_SHIFTS_LEFT 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

/* Adds two taps' products for two channels, whose bytes alternate in `inputs` and `weights`. */
#define FIRN_TWO(first, second, inputs, weights)           \
  "sxtb16 r8, " inputs "\n"                                \
  "sxtb16 r9, " weights "\n"                               \
  "smlad " first ", r8, r9, " first "\n"                   \
  "sxtb16 r8, " inputs ", ror #8\n"                        \
  "sxtb16 r9, " weights ", ror #8\n"                       \
  "smlad " second ", r8, r9, " second "\n"

#define FIRN_OUTPUT(sum, doubled, index)                            \
  FIRN_REQUANTIZE(sum, doubled, "r12", "qadd " sum ", " sum ", lr") \
  "strb " sum ", [r1, #" index "]\n"

/* r0 weights, r1 taps, r2 the offset into each, r3 the taps' end, r4-r7 sums. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const firn_dsp_depthwise_layer *layer, FIRN_UNUSED const int8_t *const *taps,
                          FIRN_UNUSED int32_t offset, FIRN_UNUSED int8_t *output) {
  __asm volatile(
      "push {r4-r11, lr}\n"
      "ldm r0, {r0, r4, r5, r6}\n"
      "subs r7, r3, r2\n"
      "add r3, r1, r4, lsl #2\n"
      "add r5, r2\n"
      "subs r5, #4\n"
      "push {r1, r5, r6, r7}\n" /* taps, the last offset, the outputs' offset, the output less the first offset */
      "1:\n"
      "ldr r1, [sp]\n"
      "ldm r0!, {r4-r7}\n"
      ".if " FIRN_TEXT(FIRN_ODD) "\n"
      "ldr r12, [r1], #4\n"
      "ldr r10, [r0], #4\n"
      "ldr r12, [r12, r2]\n"
      "sxtb16 r8, r12\n"
      "sxtb16 r9, r10\n"
      "smlabb r4, r8, r9, r4\n"
      "smlatt r6, r8, r9, r6\n"
      "sxtb16 r8, r12, ror #8\n"
      "sxtb16 r9, r10, ror #8\n"
      "smlabb r5, r8, r9, r5\n"
      "smlatt r7, r8, r9, r7\n"
      ".endif\n"
      "2:\n"
      "ldr r8, [r1], #4\n"
      "ldr r9, [r1], #4\n"
      "ldr r10, [r0], #4\n"
      "ldr r11, [r0], #4\n"
      "ldr r8, [r8, r2]\n"
      "ldr r9, [r9, r2]\n"
      "pkhbt r12, r8, r9, lsl #16\n"
      "pkhtb lr, r9, r8, asr #16\n"
      FIRN_TWO("r4", "r5", "r12", "r10")
      FIRN_TWO("r6", "r7", "lr", "r11")
      "cmp r1, r3\n"
      "bne 2b\n"
      "ldm r0!, {r8-r12}\n"
      "ldr lr, [sp, #8]\n"
      "ldr r1, [sp, #12]\n"
      "add r1, r2\n"
      FIRN_OUTPUT("r4", "r8", "0")
      "lsr r12, r12, #8\n"
      FIRN_OUTPUT("r5", "r9", "1")
      "lsr r12, r12, #8\n"
      FIRN_OUTPUT("r6", "r10", "2")
      "lsr r12, r12, #8\n"
      FIRN_OUTPUT("r7", "r11", "3")
      "ldr r4, [sp, #4]\n"
      "adds r2, #4\n"
      "subs r5, r2, r4\n"
      "ble 1b\n"
      "mov r2, r4\n"
      "cmp r5, #4\n"
      "blt 1b\n"
      "add sp, #16\n"
      "pop {r4-r11, pc}\n");
}

/* clang-format on */
