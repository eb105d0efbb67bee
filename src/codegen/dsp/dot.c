/* The inner loop for portable/int8_dense.c, which serves where dsp/dense.c cannot: four channels, with a word of
 * weights for each channel and four inputs. */
#include "dsp/dense.c.h"

#define FIRN_SELF firn_dsp_dot
#define FIRN_STEPS 4  /* of four inputs, unrolled: 1 or 4 */
#define FIRN_SCALED 0 /* see dsp/patches.h */

/* clang-format off */

#define FIRN_STEP                                                     \
  "ldr %[odd], [%[input]], #4\n"                                      \
  "ldr %[first], [%[weights]], #4\n"                                  \
  "ldr %[second], [%[weights]], #4\n"                                 \
  FIRN_UNPACK_INPUTS("%[even]", "%[odd]")                             \
  FIRN_DOT_WORD("%[a]", "%[first]", "%[even]", "%[odd]", "%[spare]")  \
  FIRN_DOT_WORD("%[b]", "%[second]", "%[even]", "%[odd]", "%[spare]") \
  "ldr %[first], [%[weights]], #4\n"                                  \
  "ldr %[second], [%[weights]], #4\n"                                 \
  FIRN_DOT_WORD("%[c]", "%[first]", "%[even]", "%[odd]", "%[spare]")  \
  FIRN_DOT_WORD("%[d]", "%[second]", "%[even]", "%[odd]", "%[spare]")

/* The compiler counts lines to know how far its branches reach, so the steps are written out, not repeated by the
 * assembler. */
#define FIRN_RUN(steps)                                                                                            \
  __asm(steps                                                                                                      \
        : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [weights] "+r"(weights), [input] "+r"(input),        \
          [even] "=&r"(even), [odd] "=&r"(odd), [first] "=&r"(first), [second] "=&r"(second), [spare] "=&r"(spare) \
        :                                                                                                          \
        : "memory")

/* clang-format on */

/* `count` is a multiple of four. */
FIRN_INLINE void FIRN_SELF(int32_t* sums, const int8_t* weights, const int8_t* input, int32_t count) {
  int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3], even, odd, first, second, spare;
#if FIRN_STEPS == 4
  for (; count >= 16; count -= 16) FIRN_RUN(FIRN_STEP FIRN_STEP FIRN_STEP FIRN_STEP);
#endif
  for (; count > 0; count -= 4) FIRN_RUN(FIRN_STEP);
  sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}
