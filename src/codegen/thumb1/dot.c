/* The inner loop of a dense layer: eight channels, whose weights go by depth and are 128 too large, since only
 * unsigned bytes load from a constant offset. */
#include "thumb1/assembly.c.h"

#define FIRN_SELF firn_thumb1_dot

/* clang-format off */

#define FIRN_PRODUCT(offset, sum) \
  "ldrb r3, [r1, #" offset "]\n"  \
  "muls r3, r0\n"                 \
  "add " sum ", r3\n"

/* r0 an input, r1 weights, r2 inputs, r12 their end, lr their sum, r4-r11 the channels' sums. */
#define FIRN_STEP(k)                   \
  "ldrb r0, [r2, #" k "]\n"            \
  "sxtb r0, r0\n"                      \
  "add lr, r0\n"                       \
  FIRN_PRODUCT("8 * " k " + 0", "r4")  \
  FIRN_PRODUCT("8 * " k " + 1", "r5")  \
  FIRN_PRODUCT("8 * " k " + 2", "r6")  \
  FIRN_PRODUCT("8 * " k " + 3", "r7")  \
  FIRN_PRODUCT("8 * " k " + 4", "r8")  \
  FIRN_PRODUCT("8 * " k " + 5", "r9")  \
  FIRN_PRODUCT("8 * " k " + 6", "r10") \
  FIRN_PRODUCT("8 * " k " + 7", "r11")

#define FIRN_FINISH(sum)     \
  "ldr r3, [r0]\n"           \
  "add r3, " sum "\n"        \
  "subs r3, r1\n"            \
  "stm r0!, {r3}\n"

/* `count` is a positive multiple of four. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED int32_t *sums, FIRN_UNUSED const int8_t *weights, FIRN_UNUSED const int8_t *input,
                          FIRN_UNUSED int32_t count) {
  __asm volatile(
      FIRN_THUMB1_ENTER
      "push {r0, r4-r7}\n"
      "adds r3, r2\n"
      "mov r12, r3\n"
      FIRN_THUMB1_CLEAR_R4_TO_R11
      "mov lr, r4\n"
      "1:\n"
      FIRN_STEP("0")
      FIRN_STEP("1")
      FIRN_STEP("2")
      FIRN_STEP("3")
      "adds r1, #32\n"
      "adds r2, #4\n"
      "cmp r2, r12\n"
      "bne 1b\n"
      "pop {r0}\n"
      "mov r1, lr\n"
      "lsls r1, #7\n"
      FIRN_FINISH("r4")
      FIRN_FINISH("r5")
      FIRN_FINISH("r6")
      FIRN_FINISH("r7")
      FIRN_FINISH("r8")
      FIRN_FINISH("r9")
      FIRN_FINISH("r10")
      FIRN_FINISH("r11")
      "pop {r4-r7}\n"
      FIRN_THUMB1_RETURN);
}

/* clang-format on */
