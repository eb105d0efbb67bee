/* Multiplies the widened patches of three pixels with a group's weights, two channels at a time.
 *
 * The weights are a stream with, for each pair of channels: two biases; a word of each channel for every four bytes
 * of depth; two doubled mantissas; and a word with the two shifts and the distance to the next pair, 0 after the
 * last. With an odd number of channels two pairs overlap. */
#include "dsp/assembly.c.h"
#include "dsp/patches.c.h"

#define FIRN_SELF firn_dsp_tile
#define FIRN_STEPS 8  /* of four bytes of depth, unrolled */
#define FIRN_LOOPS 1  /* whether the depth takes more than one round of them */
#define FIRN_SCALED 0 /* see dsp/patches.h */
#define FIRN_NEGATIVE 1
#define FIRN_SHIFTS_LEFT 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

/* r0 weights, r1 patches, r2-r4 and r5-r7 the sums of the two channels, r8-r9 weights, r10-r12 inputs. */
#define FIRN_THREE(weights, a, b, c, from_a, from_b) \
  "smlad " a ", r10, " weights ", " from_a "\n"      \
  "smlad " b ", r11, " weights ", " from_b "\n"      \
  "smlad " c ", r12, " weights ", " c "\n"

/* Single loads in a row take a cycle each, and let the first step start from the biases in r4 and r7. */
#define FIRN_STEP(r2, r3, r5, r6)                    \
  "ldr r8, [r0], #4\n"                               \
  "ldr r9, [r0], #4\n"                               \
  "ldr r10, [r1], #4\n"                              \
  "ldr r11, [r1], #4\n"                              \
  "ldr r12, [r1], #4\n"                              \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"                 \
  FIRN_THREE("r8", "r2", "r3", "r4", r2, r3)         \
  FIRN_THREE("r9", "r5", "r6", "r7", r5, r6)         \
  "ldm r1!, {r10-r12}\n"                             \
  "sxtb16 r8, r8\n"                                  \
  "sxtb16 r9, r9\n"                                  \
  ".else\n"                                          \
  "sxtb16 lr, r8\n"                                  \
  FIRN_THREE("lr", "r2", "r3", "r4", r2, r3)         \
  "sxtb16 lr, r9\n"                                  \
  FIRN_THREE("lr", "r5", "r6", "r7", r5, r6)         \
  "ldm r1!, {r10-r12}\n"                             \
  "sxtb16 r8, r8, ror #8\n"                          \
  "sxtb16 r9, r9, ror #8\n"                          \
  ".endif\n"                                         \
  FIRN_THREE("r8", "r2", "r3", "r4", "r2", "r3")     \
  FIRN_THREE("r9", "r5", "r6", "r7", "r5", "r6")

#define FIRN_OUTPUT(sum, doubled, address)                          \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"                                \
  "asrs " sum ", " sum ", #8\n"                                     \
  ".endif\n"                                                        \
  FIRN_REQUANTIZE(sum, doubled, "r10", "qadd " sum ", " sum ", lr") \
  "strb " sum ", " address "\n"

/* `which` is 4 * group + pixels. A missing pixel is stored where the one before it goes, and then overwritten. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const firn_dsp_layer *layer, FIRN_UNUSED const void *patches,
                          FIRN_UNUSED int8_t *output, FIRN_UNUSED int32_t which) {
  __asm volatile(
      "push {r4-r11, lr}\n"
      "ldm r0, {r0, r4, r5, r6, r8}\n"
      "lsrs r7, r3, #2\n"
      "mla r0, r4, r7, r0\n"
      "and r4, r3, #3\n"
      "lsrs r3, r4, #1\n"
      "muls r3, r5, r3\n"
      "subs r4, #1\n"
      "muls r4, r5, r4\n"
      "mov r7, r1\n"
      "add r8, r1\n"
      "push {r2, r3, r4, r6, r7, r8}\n" /* output, two pixels' distances, offset, patches, their end */
      "1:\n"
      "ldr r1, [sp, #16]\n"
      "ldr r4, [r0], #4\n"
      "ldr r7, [r0], #4\n"
      ".if " FIRN_TEXT(FIRN_LOOPS) "\n"
      ".if " FIRN_TEXT(FIRN_SCALED) "\n"
      "ldr lr, [sp, #20]\n"
      ".endif\n"
      "mov r2, r4\n"
      "mov r3, r4\n"
      "mov r5, r7\n"
      "mov r6, r7\n"
      "2:\n"
      FIRN_STEP("r2", "r3", "r5", "r6")
      ".else\n"
      FIRN_STEP("r4", "r4", "r7", "r7")
      ".endif\n"
      ".rept " FIRN_TEXT(FIRN_STEPS) " - 1\n"
      FIRN_STEP("r2", "r3", "r5", "r6")
      ".endr\n"
      ".if " FIRN_TEXT(FIRN_LOOPS) "\n"
      ".if " FIRN_TEXT(FIRN_SCALED) " - 1\n"
      "ldr lr, [sp, #20]\n"
      ".endif\n"
      "cmp r1, lr\n"
      "bne 2b\n"
      ".endif\n"
      "ldr r8, [r0], #4\n"
      "ldr r9, [r0], #4\n"
      "ldr r10, [r0], #4\n"
      "ldr r1, [sp]\n"
      "ldr r11, [sp, #4]\n"
      "ldr r12, [sp, #8]\n"
      "ldr lr, [sp, #12]\n"
      FIRN_OUTPUT("r4", "r8", "[r1, r12]")
      FIRN_OUTPUT("r3", "r8", "[r1, r11]")
      FIRN_OUTPUT("r2", "r8", "[r1], #1")
      "lsr r10, r10, #8\n"
      FIRN_OUTPUT("r7", "r9", "[r1, r12]")
      FIRN_OUTPUT("r6", "r9", "[r1, r11]")
      FIRN_OUTPUT("r5", "r9", "[r1], #-1")
      "lsrs r10, r10, #8\n"
      "add r1, r10\n"
      "str r1, [sp]\n"
      "bne 1b\n"
      "add sp, #24\n"
      "pop {r4-r11, pc}\n");
}

/* clang-format on */
