/* The inner loop of a dense layer: four channels, with a word of weights for each channel and four inputs. */
#include "dsp/assembly.h"

#define FIRN_SELF firn_dsp_dot
#define FIRN_STEPS 8  /* of four inputs, unrolled */
#define FIRN_SCALED 0 /* see dsp/patches.h */

/* clang-format off */

#define FIRN_CHANNEL(sum, weights)                        \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"                      \
  "smlad " sum ", %[even], " weights ", " sum "\n"        \
  "sxtb16 " weights ", " weights "\n"                     \
  ".else\n"                                               \
  "sxtb16 %[spare], " weights "\n"                        \
  "smlad " sum ", %[even], %[spare], " sum "\n"           \
  "sxtb16 " weights ", " weights ", ror #8\n"             \
  ".endif\n"                                              \
  "smlad " sum ", %[odd], " weights ", " sum "\n"

#define FIRN_STEP                            \
  "ldr %[odd], [%[input]], #4\n"             \
  "ldr %[first], [%[weights]], #4\n"         \
  "ldr %[second], [%[weights]], #4\n"        \
  "sxtb16 %[even], %[odd]\n"                 \
  ".if " FIRN_TEXT(FIRN_SCALED) "\n"         \
  "eor %[odd], %[odd], #0x007F007F\n"        \
  ".else\n"                                  \
  "sxtb16 %[odd], %[odd], ror #8\n"          \
  ".endif\n"                                 \
  FIRN_CHANNEL("%[a]", "%[first]")           \
  FIRN_CHANNEL("%[b]", "%[second]")          \
  "ldr %[first], [%[weights]], #4\n"         \
  "ldr %[second], [%[weights]], #4\n"        \
  FIRN_CHANNEL("%[c]", "%[first]")           \
  FIRN_CHANNEL("%[d]", "%[second]")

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
#if FIRN_STEPS == 8
  for (; count >= 32; count -= 32) {
    FIRN_RUN(FIRN_STEP FIRN_STEP FIRN_STEP FIRN_STEP);
    FIRN_RUN(FIRN_STEP FIRN_STEP FIRN_STEP FIRN_STEP);
  }
#endif
  for (; count > 0; count -= 4) FIRN_RUN(FIRN_STEP);
  sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}
