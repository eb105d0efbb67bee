/* Packs two patches into the words that thumb1/products.c takes, and sums each patch: the weights' offset of 128
 * must be taken out again. */
#include "assembler/naked.c.h"

#define FIRN_SELF firn_thumb1_pair

/* clang-format off */

/* r0 and r1 the patches, r2 words, r5 the sum of the words, r6 of their upper halves, r7 the two sign bits. */
#define FIRN_WORD(offset)        \
  "ldrb r3, [r1, #" offset "]\n" \
  "ldrb r4, [r0, #" offset "]\n" \
  "lsls r3, #16\n"               \
  "orrs r3, r4\n"                \
  "eors r3, r7\n"                \
  "stm r2!, {r3}\n"              \
  "adds r5, r3\n"                \
  "lsrs r3, #16\n"               \
  "adds r6, r3\n"

/* Fills the words up to a multiple of four with zeros. Returns the first patch's sum in the low word. */
FIRN_NAKED uint64_t FIRN_SELF(FIRN_UNUSED const int8_t *a, FIRN_UNUSED const int8_t *b, FIRN_UNUSED uint32_t *words,
                              FIRN_UNUSED int32_t depth) {
  __asm volatile(
      ".syntax unified\n"
      "push {r4-r7, lr}\n"
      "movs r5, #0\n"
      "movs r6, #0\n"
      "movs r4, #128\n"
      "lsls r7, r4, #16\n"
      "orrs r7, r4\n"
      "adds r4, r0, r3\n"
      "mov lr, r4\n"
      "lsrs r3, #2\n"
      "beq 2f\n"
      "lsls r3, #2\n"
      "adds r3, r0\n"
      "mov r12, r3\n"
      "1:\n"
      FIRN_WORD("0")
      FIRN_WORD("1")
      FIRN_WORD("2")
      FIRN_WORD("3")
      "adds r0, #4\n"
      "adds r1, #4\n"
      "cmp r0, r12\n"
      "bne 1b\n"
      "2:\n"
      "cmp r0, lr\n"
      "beq 4f\n"
      "movs r3, #0\n"
      "str r3, [r2, #4]\n"
      "str r3, [r2, #8]\n"
      "str r3, [r2, #12]\n"
      "3:\n"
      FIRN_WORD("0")
      "adds r0, #1\n"
      "adds r1, #1\n"
      "cmp r0, lr\n"
      "bne 3b\n"
      "4:\n"
      "movs r1, r6\n"
      "lsls r6, #16\n"
      "subs r0, r5, r6\n"
      "pop {r4-r7, pc}\n");
}

/* clang-format on */
