/* A dense layer on one vector, eight channels at a time. The even channels of a block come first in the stream. */
#include "helium/product.c.h"

#define FIRN_SELF firn_helium_dense
#define FIRN_DEPTH 40
#define FIRN_UNROLLED 4
#define FIRN_ROUNDS 0
#define FIRN_RAGGED 0 /* whether the last block is short */
#define FIRN_UNIFORM 0
#define FIRN_SHIFTS_LEFT 0
#define FIRN_NEGATIVE 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

#define FIRN_INPUTS FIRN_MVE_LOAD("vldrb.8", "q0", "r3")
#define FIRN_LAST_INPUTS "vpst\n" FIRN_MVE_LOAD("vldrbt.8", "q0", "r3")

#define FIRN_TWO_CHANNELS(multiply, bytes, first, second) \
  "vldrb.8 q2, [r1], #" bytes "\n"                        \
  multiply " " first ", q0, q2\n"                         \
  "vldrb.8 q3, [r1], #" bytes "\n"                        \
  multiply " " second ", q0, q3\n"

#define FIRN_PRODUCTS(multiply, bytes)             \
  FIRN_TWO_CHANNELS(multiply, bytes, "r0", "r2")   \
  FIRN_TWO_CHANNELS(multiply, bytes, "r4", "r6")   \
  FIRN_TWO_CHANNELS(multiply, bytes, "r8", "r10")  \
  FIRN_TWO_CHANNELS(multiply, bytes, "r12", "lr")

FIRN_NAKED void FIRN_SELF(FIRN_UNUSED const uint32_t *stream, FIRN_UNUSED const int8_t *input, FIRN_UNUSED int8_t *output,
                          FIRN_UNUSED int32_t channels) {
  __asm(FIRN_MVE_ENTER
        "mov r11, r3\n"
        "mov r5, r2\n"
        "mov r3, r1\n"
        "mov r1, r0\n"

        "1:\n"
        FIRN_MVE_PREDICATE_REST
        FIRN_MVE_SUMS
        "vldrw.32 q2, [r1], #16\n"
        "vadd.i32 q0, q0, q2\n"
        "vldrw.32 q3, [r1], #16\n"
        "vadd.i32 q1, q1, q3\n"
        FIRN_MVE_REWIND("r3")
        ".if " FIRN_TEXT(FIRN_UNIFORM) "\n"
        FIRN_MVE_RESCALE_BOTH("q5", "q6")
        ".else\n"
        FIRN_MVE_RESCALE("q0", "q2", "r1")
        FIRN_MVE_RESCALE("q1", "q3", "r1")
        ".endif\n"
        FIRN_MVE_NARROW_BOTH
        ".if " FIRN_TEXT(FIRN_RAGGED) "\n"
        "vctp.16 r11\n"
        "vpst\n"
        "vstrbt.16 q0, [r5], #8\n"
        ".else\n"
        "vstrb.16 q0, [r5], #8\n"
        ".endif\n"
        "subs r11, r11, #8\n"
        "bgt 1b\n"
        FIRN_MVE_LEAVE);
}

/* clang-format on */
