/* The sums of two pixels for all channels, with two products in each multiplication.
 *
 * Inputs and weights are both made unsigned by adding 128, so a product fits 16 bits, and a word a + (b << 16) times a
 * weight holds both. One register sums the words, another their upper halves: that is b's sum, and what is left of the
 * first, modulo 2^32, is a's. The weights go by blocks of four channels, then by depth. */
#include "thumb1/assembly.c.h"

#define FIRN_SELF firn_thumb1_products

/* clang-format off */

#define FIRN_PRODUCT(offset, whole, upper) \
  "ldrb r3, [r0, #" offset "]\n"           \
  "muls r3, r2\n"                          \
  "adds " whole ", r3\n"                   \
  "lsrs r3, #16\n"                         \
  "add " upper ", r3\n"

#define FIRN_STEP(offset)                  \
  "ldm r1!, {r2}\n"                        \
  FIRN_PRODUCT(offset " + 0", "r4", "r8")  \
  FIRN_PRODUCT(offset " + 1", "r5", "r9")  \
  FIRN_PRODUCT(offset " + 2", "r6", "r10") \
  FIRN_PRODUCT(offset " + 3", "r7", "r11")

#define FIRN_SPLIT(whole, upper) \
  "mov r3, " upper "\n"          \
  "lsls r2, r3, #16\n"           \
  "subs r2, " whole ", r2\n"     \
  "stm r1!, {r2, r3}\n"

/* `words` ends where `sums` starts, after a multiple of four. Writes both pixels' sums for each channel in turn. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const uint8_t *weights, FIRN_UNUSED const uint32_t *words,
                          FIRN_UNUSED int32_t *sums, FIRN_UNUSED const int32_t *sums_end) {
  __asm volatile(
      FIRN_THUMB1_ENTER
      "push {r1, r3-r7}\n"
      "mov r12, r2\n"
      "mov lr, r2\n"
      "1:\n"
      "ldr r1, [sp]\n"
      FIRN_THUMB1_CLEAR_R4_TO_R11
      "2:\n"
      FIRN_STEP("0")
      FIRN_STEP("4")
      FIRN_STEP("8")
      FIRN_STEP("12")
      "adds r0, #16\n"
      "cmp r1, r12\n"
      "bne 2b\n"
      "mov r1, lr\n"
      FIRN_SPLIT("r4", "r8")
      FIRN_SPLIT("r5", "r9")
      FIRN_SPLIT("r6", "r10")
      FIRN_SPLIT("r7", "r11")
      "mov lr, r1\n"
      "ldr r2, [sp, #4]\n"
      "cmp r1, r2\n"
      "bne 1b\n"
      "pop {r1, r3-r7}\n"
      FIRN_THUMB1_RETURN);
}

/* clang-format on */
