/* Addition, subtraction and multiplication of int8 tensors. The second may be a short one that repeats. */
#include "portable/int8/scaling.c.h"

#define FIRN_SELF firn_arithmetic
#define FIRN_PERIOD 0 /* the length of a second operand that repeats; `count` is then in periods */
/* The value that is rescaled to the output, from the operands' stored values. */
#define FIRN_COMBINE(a, b) ((a) * (b))
#define FIRN_MANTISSA 1073741824
#define FIRN_EXPONENT (-7)
#define FIRN_ZERO 0
#define FIRN_LOW (-128)
#define FIRN_HIGH 127

#define FIRN_SELF_ONE firn_arithmetic_one
FIRN_INLINE int8_t FIRN_SELF_ONE(int32_t a, int32_t b) {
  return firn_to_int8(firn_rescale_normal(FIRN_COMBINE(a, b), FIRN_MANTISSA, FIRN_EXPONENT) + FIRN_ZERO, FIRN_LOW,
                      FIRN_HIGH);
}

FIRN_KERNEL void FIRN_SELF(const int8_t* a, const int8_t* b, int8_t* output, int32_t count) {
#if FIRN_PERIOD == 0
  FIRN_UNROLL(2)
  for (const int8_t* const end = a + count; a != end;) *output++ = FIRN_SELF_ONE(*a++, *b++);
#else
  for (; count > 0; --count) {
    for (int32_t i = 0; i < FIRN_PERIOD; ++i) *output++ = FIRN_SELF_ONE(*a++, b[i]);
  }
#endif
}
