/* The sums of one output pixel of a depthwise convolution. The weights go by channel, then by tap. */
#include "assembler/naked.c.h"
#include "thumb1/layer.c.h"

#define FIRN_SELF firn_thumb1_depthwise_sums
#define FIRN_TAPS 9

/* clang-format off */

/* r0 weights, r1 the list of taps, r2 the offset into each, r3 the sum, r4-r6 three taps. */
#define FIRN_TAP(tap)                      \
  "ldrsb " tap ", [" tap ", r2]\n"         \
  "ldrb r7, [r0, #.Lfirn_weight]\n"        \
  "sxtb r7, r7\n"                          \
  "muls r7, " tap "\n"                     \
  "adds r3, r7\n"                          \
  ".set .Lfirn_weight, .Lfirn_weight + 1\n" \
  ".if .Lfirn_weight >> 5\n"               \
  "adds r0, #32\n"                         \
  ".set .Lfirn_weight, 0\n"                \
  ".endif\n"

FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const firn_thumb1_layer *layer, FIRN_UNUSED const int8_t *const *taps,
                          FIRN_UNUSED int32_t offset, FIRN_UNUSED int32_t *sums) {
  __asm volatile(
      ".syntax unified\n"
      "push {r1, r4-r7, lr}\n"
      "mov lr, r3\n"
      "ldr r3, [r0, #16]\n"
      "ldr r0, [r0, #20]\n"
      "adds r3, r2\n"
      "mov r12, r3\n"
      ".set .Lfirn_weight, 0\n"
      "1:\n"
      "ldr r1, [sp]\n"
      "movs r3, #0\n"
      ".rept " FIRN_TEXT(FIRN_TAPS) " / 3\n"
      "ldm r1!, {r4-r6}\n"
      FIRN_TAP("r4")
      FIRN_TAP("r5")
      FIRN_TAP("r6")
      ".endr\n"
      ".rept " FIRN_TEXT(FIRN_TAPS) " - " FIRN_TEXT(FIRN_TAPS) " / 3 * 3\n"
      "ldm r1!, {r4}\n"
      FIRN_TAP("r4")
      ".endr\n"
      "adds r0, #.Lfirn_weight\n"
      "mov r1, lr\n"
      "stm r1!, {r3}\n"
      "mov lr, r1\n"
      "adds r2, #1\n"
      "cmp r2, r12\n"
      ".if " FIRN_TEXT(FIRN_TAPS) " >> 4\n" /* too far for a conditional branch */
      "beq 2f\n"
      "b 1b\n"
      ".else\n"
      "bne 1b\n"
      ".endif\n"
      "2:\n"
      "pop {r1, r4-r7, pc}\n");
}

/* clang-format on */
