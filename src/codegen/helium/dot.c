/* The inner loop of a dense layer with few outputs, whose input may come in pieces: four channels, with 16 weights for
 * each in turn. */
#include "common.c.h"

#define FIRN_SELF firn_helium_dot

/* `count` is a positive multiple of 16. */
FIRN_INLINE void FIRN_SELF(int32_t* sums, const int8_t* weights, const int8_t* input, int32_t count) {
  int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
  __asm(
      "dls lr, %[steps]\n"
      "1:\n"
      "vldrb.8 q0, [%[input]], #16\n"
      "vldrb.8 q1, [%[weights]], #16\n"
      "vmladava.s8 %[a], q0, q1\n"
      "vldrb.8 q2, [%[weights]], #16\n"
      "vmladava.s8 %[b], q0, q2\n"
      "vldrb.8 q1, [%[weights]], #16\n"
      "vmladava.s8 %[c], q0, q1\n"
      "vldrb.8 q2, [%[weights]], #16\n"
      "vmladava.s8 %[d], q0, q2\n"
      "le lr, 1b\n"
      : [a] "+&Te"(a), [b] "+&Te"(b), [c] "+&Te"(c), [d] "+&Te"(d), [weights] "+&r"(weights), [input] "+&r"(input)
      : [steps] "r"(count >> 4)
      : "lr", "q0", "q1", "q2", "memory");
  sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}
