/* Requantizes the sums of one pixel, each plus its bias and `correction`. Most sums are either negative under a ReLU
 * or fit 16 bits, and so skip most of the 64-bit product. */
#include "thumb1/assembly.c.h"
#include "thumb1/layer.c.h"

#define FIRN_SELF firn_thumb1_outputs
#define FIRN_PAIRED 0      /* whether every other word of the sums is another pixel's */
#define FIRN_NEGATIVE 1    /* whether the clamp lets negative results through */
#define FIRN_SHIFTS_LEFT 0 /* whether some right shifts are not positive; those shift left first, and round once */

/* clang-format off */

#define FIRN_STORE_AND_REPEAT \
  "strb r5, [r2]\n"           \
  "adds r2, #1\n"             \
  "cmp r2, r12\n"             \
  "bne 1b\n"

/* r0 scales, r1 sums, r2 output, r12 its end; r3 the sum, r5 the mantissa and then the result, r6 the shift;
 * r8 the correction, r9 the offset, r10 and r11 the clamp. */
FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const firn_thumb1_layer *layer, FIRN_UNUSED const int32_t *sums,
                          FIRN_UNUSED int8_t *output, FIRN_UNUSED int32_t correction) {
  __asm volatile(
      FIRN_THUMB1_ENTER
      "push {r4-r7}\n"
      "mov r8, r3\n"
      "ldm r0, {r0, r4-r7}\n"
      "mov r9, r4\n"
      "mov r10, r5\n"
      "mov r11, r6\n"
      "adds r7, r2\n"
      "mov r12, r7\n"
      "1:\n"
      ".if " FIRN_TEXT(FIRN_PAIRED) "\n"
      "ldm r1!, {r3, r4}\n"
      ".else\n"
      "ldm r1!, {r3}\n"
      ".endif\n"
      "ldm r0!, {r4-r6}\n"
      "add r3, r8\n"
      "adds r3, r4\n"
      ".if " FIRN_TEXT(FIRN_SHIFTS_LEFT) "\n"
      "negs r4, r6\n"
      "bmi 7f\n"
      "lsls r3, r4\n"
      "uxth r7, r5\n"
      "lsrs r5, #16\n"
      "asrs r4, r3, #16\n"
      "b 4f\n"
      "7:\n"
      "cmp r3, #0\n"
      ".endif\n"
      ".if " FIRN_TEXT(FIRN_NEGATIVE) " - 1\n"
      "bmi 5f\n"
      ".endif\n"
      "uxth r7, r5\n"
      "lsrs r5, #16\n"
      "asrs r4, r3, #16\n"
      "bne 4f\n"
      "muls r7, r3\n"
      "muls r5, r3\n"
      "lsrs r7, #16\n"
      "adds r5, r7\n"
      "lsrs r5, #14\n"
      "adds r5, #1\n"
      "lsrs r5, r6\n"
      "add r5, r9\n"
      "asrs r5, #1\n"
      "2:\n"
      "cmp r5, r11\n"
      "ble 3f\n"
      "mov r5, r11\n"
      "3:\n"
      FIRN_STORE_AND_REPEAT
      "b 6f\n"
      /* The whole product, from the halves r4:r3 of the sum and r5:r7 of the mantissa. */
      "4:\n"
      "mov lr, r6\n"
      "uxth r3, r3\n"
      "movs r6, r7\n"
      "muls r6, r3\n"
      "muls r7, r4\n"
      "muls r3, r5\n"
      "muls r5, r4\n"
      "lsrs r6, #16\n"
      "adds r7, r6\n"
      "uxth r6, r7\n"
      "asrs r7, #16\n"
      "adds r5, r7\n"
      "adds r3, r6\n"
      "lsrs r3, #14\n"
      "adds r3, #1\n"
      "lsrs r3, #1\n"
      "lsls r5, #1\n"
      "adds r5, r3\n"
      "mov r6, lr\n"
      "subs r6, #1\n"
      "bmi 8f\n"
      "asrs r3, r5, #31\n" /* ties away from zero */
      "adds r5, r3\n"
      "asrs r5, r6\n"
      "asrs r3, r5, #1\n"
      "subs r5, r3\n"
      "8:\n"
      "mov r3, r9\n"
      "asrs r3, #1\n"
      "adds r5, r3\n"
      "cmp r5, r10\n"
      "bge 2b\n"
      "5:\n"
      "mov r5, r10\n"
      FIRN_STORE_AND_REPEAT
      "6:\n"
      "pop {r4-r7}\n"
      FIRN_THUMB1_RETURN);
}

/* clang-format on */
