/* One output pixel of a depthwise convolution, 16 channels at a time.
 *
 * Helium multiplies vectors lane by lane but cannot add as it does so. The products of two taps are therefore added
 * while they are 16 bits wide, and widened once. Widening takes even and odd lanes apart, so the sums in q0 to q3 are
 * those of the channels 4i, 4i + 2, 4i + 1 and 4i + 3; narrowing puts them back in order.
 *
 * The stream holds the output's zero point and the number of channels. Then, for each block, come its biases, 16
 * weights for each tap, and its scales. */
#include "helium/assembly.c.h"

#define FIRN_SELF firn_helium_depthwise
#define FIRN_TAPS 9
#define FIRN_PAIRS 4  /* of taps that are added in 16 bits; none if a weight of -128 could overflow that */
#define FIRN_RAGGED 0 /* whether the last block is short */
#define FIRN_SHIFTS_LEFT 0
#define FIRN_NEGATIVE 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

#define FIRN_TAP(input)             \
  "vldrb.8 q4, [" input "], #16\n"  \
  "vldrb.8 q5, [r0], #16\n"         \
  "vmullb.s8 q6, q4, q5\n"          \
  "vmullt.s8 q7, q4, q5\n"

/* There is no register to keep the input in, so it is loaded twice. */
#define FIRN_SECOND_TAP(input)      \
  "vldrb.8 q5, [r0], #16\n"         \
  "vldrb.8 q4, [" input "]\n"       \
  "vmullb.s8 q4, q4, q5\n"          \
  "vadd.i16 q6, q6, q4\n"           \
  "vldrb.8 q4, [" input "], #16\n"  \
  "vmullt.s8 q4, q4, q5\n"          \
  "vadd.i16 q7, q7, q4\n"

#define FIRN_WIDEN         \
  "vmovlb.s16 q4, q6\n"    \
  "vadd.i32 q0, q0, q4\n"  \
  "vmovlt.s16 q5, q6\n"    \
  "vadd.i32 q1, q1, q5\n"  \
  "vmovlb.s16 q4, q7\n"    \
  "vadd.i32 q2, q2, q4\n"  \
  "vmovlt.s16 q5, q7\n"    \
  "vadd.i32 q3, q3, q5\n"

#define FIRN_PAIR(first, second) FIRN_TAP(first) FIRN_SECOND_TAP(second) FIRN_WIDEN

/* The pointers of nine taps fit in registers. Those of other windows are read from the list for each block. */
#define FIRN_HELD "(" FIRN_TEXT(FIRN_TAPS) " == 9) && (" FIRN_TEXT(FIRN_PAIRS) " == 4)"
#define FIRN_SINGLES "(" FIRN_TEXT(FIRN_TAPS) " - (2 * " FIRN_TEXT(FIRN_PAIRS) "))"

FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const uint32_t *stream, FIRN_UNUSED const int8_t *const *taps,
                          FIRN_UNUSED int32_t offset, FIRN_UNUSED int8_t *output) {
  __asm("push {r4-r11, lr}\n"
        "vpush {d8-d15}\n"
        "ldrd r11, r12, [r0], #8\n"
        ".if " FIRN_HELD "\n"
        "ldm r1, {r1, r4-r10, lr}\n"
        "cbz r2, 1f\n"
        ".irp tap, r1, r4, r5, r6, r7, r8, r9, r10, lr\n"
        "add \\tap, r2\n"
        ".endr\n"
        ".endif\n"

        "1:\n"
        ".irp sums, q0, q1, q2, q3\n"
        "vldrw.32 \\sums, [r0], #16\n"
        ".endr\n"
        ".if " FIRN_HELD "\n"
          FIRN_PAIR("r1", "r4") FIRN_PAIR("r5", "r6") FIRN_PAIR("r7", "r8") FIRN_PAIR("r9", "r10")
          FIRN_TAP("lr") FIRN_WIDEN
        ".else\n"
          "mov r6, r1\n"
          ".if " FIRN_TEXT(FIRN_PAIRS) "\n"
            "movw lr, #" FIRN_TEXT(FIRN_PAIRS) "\n"
            "2:\n"
            "ldrd r4, r5, [r6], #8\n"
            "add r4, r2\n"
            "add r5, r2\n"
            FIRN_PAIR("r4", "r5")
            "le lr, 2b\n"
          ".endif\n"
          ".if " FIRN_SINGLES "\n"
            "movw lr, #" FIRN_SINGLES "\n"
            "3:\n"
            "ldr r4, [r6], #4\n"
            "add r4, r2\n"
            FIRN_TAP("r4") FIRN_WIDEN
            "le lr, 3b\n"
          ".endif\n"
          "adds r2, #16\n"
        ".endif\n"

        FIRN_MVE_RESCALE("q0", "q4", "r0")
        FIRN_MVE_RESCALE("q1", "q5", "r0")
        FIRN_MVE_RESCALE("q2", "q4", "r0")
        FIRN_MVE_RESCALE("q3", "q5", "r0")
        "vqmovnb.s32 q0, q0\n"
        "vqmovnt.s32 q0, q1\n"
        "vqmovnb.s32 q2, q2\n"
        "vqmovnt.s32 q2, q3\n"
        "vqadd.s16 q0, q0, r11\n"
        "vqadd.s16 q2, q2, r11\n"
        "vqmovnb.s16 q0, q0\n"
        "vqmovnt.s16 q0, q2\n"
        FIRN_MVE_CLAMP("q0", "q4")
        ".if " FIRN_TEXT(FIRN_RAGGED) "\n"
        "vctp.8 r12\n"
        "vpst\n"
        "vstrbt.8 q0, [r3], #16\n"
        ".else\n"
        "vstrb.8 q0, [r3], #16\n"
        ".endif\n"
        "subs r12, r12, #16\n"
        "bgt 1b\n"
        "vpop {d8-d15}\n"
        "pop {r4-r11, pc}\n");
}

/* clang-format on */
