/* Multiplies patches that lie back to back with a layer's weights: two pixels by four channels at a time. */
#include "helium/product.c.h"

#define FIRN_SELF firn_helium_tile
#define FIRN_DEPTH 40
#define FIRN_UNROLLED 4
#define FIRN_ROUNDS 0
#define FIRN_CHANNELS 8
#define FIRN_STRIDE 8 /* from one output pixel to the next */
#define FIRN_UNIFORM 0
#define FIRN_SHIFTS_LEFT 0
#define FIRN_NEGATIVE 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

/* The second pixel's input is at r9. The outputs are at r5 and r7. */
#define FIRN_INPUTS FIRN_MVE_LOAD("vldrb.8", "q0", "r3") FIRN_MVE_LOAD("vldrb.8", "q1", "r9")
#define FIRN_LAST_INPUTS "vpstt\n" FIRN_MVE_LOAD("vldrbt.8", "q0", "r3") FIRN_MVE_LOAD("vldrbt.8", "q1", "r9")

#define FIRN_CHANNEL(multiply, bytes, weights, first, second) \
  "vldrb.8 " weights ", [r1], #" bytes "\n"                   \
  multiply " " first ", q0, " weights "\n"                    \
  multiply " " second ", q1, " weights "\n"

#define FIRN_PRODUCTS(multiply, bytes)              \
  FIRN_CHANNEL(multiply, bytes, "q2", "r0", "r8")   \
  FIRN_CHANNEL(multiply, bytes, "q3", "r2", "r10")  \
  FIRN_CHANNEL(multiply, bytes, "q2", "r4", "r12")  \
  FIRN_CHANNEL(multiply, bytes, "q3", "r6", "lr")

#define FIRN_RAGGED "(" FIRN_TEXT(FIRN_CHANNELS) " & 3)"

FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const uint32_t *stream, FIRN_UNUSED const int8_t *input, FIRN_UNUSED int8_t *output,
                          FIRN_UNUSED int32_t pixels) {
  __asm(FIRN_MVE_ENTER
        "push {r0, r3}\n"
        "mov r5, r2\n"
        "mov r2, r3\n"
        "mov r3, r1\n"
        ".if " FIRN_RAGGED " == 0\n" FIRN_MVE_PREDICATE_REST ".endif\n"

        "1:\n"
        "ldr r1, [sp]\n"
        FIRN_MVE_ADD("r9", "r3", FIRN_MVE_DEPTH)
        FIRN_MVE_ADD("r7", "r5", FIRN_TEXT(FIRN_STRIDE))
        "subs r2, r2, #2\n"
        "str r2, [sp, #4]\n"
        "itt mi\n" /* a last, odd pixel is computed twice */
        "movmi r9, r3\n"
        "movmi r7, r5\n"
        "movw r11, #" FIRN_TEXT(FIRN_CHANNELS) "\n"

        "2:\n"
        ".if " FIRN_RAGGED "\n" FIRN_MVE_PREDICATE_REST ".endif\n"
        FIRN_MVE_SUMS
        "vldrw.32 q2, [r1], #16\n"
        "vadd.i32 q0, q0, q2\n"
        "vadd.i32 q1, q1, q2\n"
        FIRN_MVE_REWIND("r3")
        FIRN_MVE_REWIND("r9")
        ".if " FIRN_TEXT(FIRN_SHIFTS_LEFT) "\n"
          "mov r0, r1\n"
          FIRN_MVE_RESCALE("q0", "q2", "r0")
          FIRN_MVE_RESCALE("q1", "q3", "r1")
        ".else\n"
          ".if " FIRN_TEXT(FIRN_UNIFORM) " == 0\n"
            "vldrw.32 q5, [r1], #16\n"
            "vldrb.s32 q6, [r1], #4\n"
          ".endif\n"
          FIRN_MVE_RESCALE_BOTH("q5", "q6")
        ".endif\n"
        FIRN_MVE_NARROW_BOTH
        "vshr.u32 q1, q0, #16\n"
        ".if " FIRN_RAGGED "\n"
        "vctp.32 r11\n"
        "vpstt\n"
        "vstrbt.32 q0, [r5], #4\n"
        "vstrbt.32 q1, [r7], #4\n"
        ".else\n"
        "vstrb.32 q0, [r5], #4\n"
        "vstrb.32 q1, [r7], #4\n"
        ".endif\n"
        "subs r11, r11, #4\n"
        "bgt 2b\n"

        FIRN_MVE_ADD("r3", "r9", FIRN_MVE_DEPTH)
        FIRN_MVE_ADD("r5", "r7", FIRN_TEXT(FIRN_STRIDE) " - ((" FIRN_TEXT(FIRN_CHANNELS) " + 3) & ~3)")
        "ldr r2, [sp, #4]\n"
        "cmp r2, #0\n"
        "bgt 1b\n"
        "add sp, sp, #8\n"
        FIRN_MVE_LEAVE);
}

/* clang-format on */
