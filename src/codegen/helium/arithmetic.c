/* Addition, subtraction and multiplication of int8 tensors. The second may be a short one that repeats. */
#include "helium/assembly.c.h"

#define FIRN_SELF firn_helium_arithmetic
#define FIRN_PERIOD 0 /* the length of a second operand that repeats; `count` is then in periods */
#define FIRN_COMBINE "vadd.i32 q0, q0, q1\n"
/* An operand becomes ((stored - zero) << left) * mantissa / 2^31 >> right. A mantissa of 0 stands for 2^31. */
#define FIRN_A_ZERO 0
#define FIRN_A_LEFT 20
#define FIRN_A_MANTISSA 1073741824
#define FIRN_A_RIGHT 1
#define FIRN_B_ZERO 0
#define FIRN_B_LEFT 19
#define FIRN_B_MANTISSA 0
#define FIRN_B_RIGHT 0
/* And so does the result. */
#define FIRN_LEFT 0
#define FIRN_MANTISSA 1073741824
#define FIRN_RIGHT 18
#define FIRN_NEGATIVE 1
#define FIRN_ZERO 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

/* clang-format off */

#define FIRN_SCALE(x, left, mantissa, multiplier, right, negative) \
  ".if " FIRN_TEXT(left) "\n"                                      \
  "vshl.i32 " x ", " x ", #" FIRN_TEXT(left) "\n"                  \
  ".endif\n"                                                       \
  ".if " FIRN_TEXT(mantissa) "\n"                                  \
  "vqrdmulh.s32 " x ", " x ", " multiplier "\n"                    \
  ".endif\n"                                                       \
  ".if " FIRN_TEXT(right) "\n"                                     \
  ".if " FIRN_TEXT(negative) "\n"                                  \
  "vshr.s32 q2, " x ", #31\n"                                      \
  "vadd.i32 " x ", " x ", q2\n"                                    \
  ".endif\n"                                                       \
  "vrshr.s32 " x ", " x ", #" FIRN_TEXT(right) "\n"                \
  ".endif\n"

/* An operand whose zero point is -128 is never negative. */
#define FIRN_A_NEGATIVE (FIRN_A_ZERO + 128)
#define FIRN_B_NEGATIVE (FIRN_B_ZERO + 128)

FIRN_KERNEL void FIRN_SELF(const int8_t *a, const int8_t *b, int8_t *output, int32_t count) {
  for (int32_t runs = FIRN_PERIOD == 0 ? 1 : count; runs > 0; --runs) {
    const int32_t length = FIRN_PERIOD == 0 ? count : FIRN_PERIOD;
    const int8_t *from_a = a, *from_b = b;
    int8_t *to = output;
    __asm volatile(
        "vdup.32 q3, %[zero]\n"
        "dlstp.32 lr, %[length]\n"
        "1:\n"
        "vldrb.s32 q0, [%[a]], #4\n"
        "vsub.i32 q0, q0, %[a_zero]\n"
        FIRN_SCALE("q0", FIRN_A_LEFT, FIRN_A_MANTISSA, "%[a_mantissa]", FIRN_A_RIGHT, FIRN_A_NEGATIVE)
        "vldrb.s32 q1, [%[b]], #4\n"
        "vsub.i32 q1, q1, %[b_zero]\n"
        FIRN_SCALE("q1", FIRN_B_LEFT, FIRN_B_MANTISSA, "%[b_mantissa]", FIRN_B_RIGHT, FIRN_B_NEGATIVE)
        FIRN_COMBINE
        FIRN_SCALE("q0", FIRN_LEFT, FIRN_MANTISSA, "%[mantissa]", FIRN_RIGHT, FIRN_NEGATIVE)
        "vqadd.s32 q0, q0, q3\n"
        "vqmovnb.s32 q0, q0\n"
        "vqmovnb.s16 q0, q0\n"
        FIRN_MVE_CLAMP("q0", "q2")
        "vstrb.32 q0, [%[to]], #4\n"
        "letp lr, 1b\n"
        : [a] "+&l"(from_a), [b] "+&l"(from_b), [to] "+&l"(to)
        : [length] "r"(length), [zero] "r"(FIRN_ZERO), [a_zero] "r"(FIRN_A_ZERO), [b_zero] "r"(FIRN_B_ZERO),
          [a_mantissa] "r"(FIRN_A_MANTISSA), [b_mantissa] "r"(FIRN_B_MANTISSA), [mantissa] "r"(FIRN_MANTISSA)
        : "lr", "q0", "q1", "q2", "q3", "memory");
    a += length;
    output += length;
  }
}

/* clang-format on */
