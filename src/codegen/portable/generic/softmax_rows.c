/* Softmax of many int8 rows of under 8,192 elements, whose sums cannot overflow. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_softmax_rows
#define FIRN_SELF_SHARE firn_softmax_share
#define FIRN_DEPTH 16

/* power * inverse / 2^(32 + shift), with TFLM's two roundings. The shift is from 22 to 31. */
FIRN_INLINE int32_t FIRN_SELF_SHARE(uint32_t power, uint32_t inverse, int32_t shift) {
#if defined(__ARM_ARCH_6M__)
  /* The high halves give the product to within 2^16, which nearly always decides. */
  const uint32_t least = (power >> 16) * (inverse >> 16) + (1u << (shift - 1));
  if (least >> shift == (least + 0x10001) >> shift) return (int32_t)(least >> shift);
  return ((firn_fixed_product((int32_t)power, (int32_t)inverse) >> shift) + 1) >> 1;
#else
  return (int32_t)(((uint32_t)(((uint64_t)power * inverse + 0x40000000) >> 32) + (1u << (shift - 1))) >> shift);
#endif
}

/* `powers` holds an exponential for each of the 256 distances from the greatest value, the farthest first. */
FIRN_KERNEL void FIRN_SELF(const uint32_t* powers, const int8_t* input, int8_t* output, int32_t count) {
  for (; count > 0; --count, input += FIRN_DEPTH, output += FIRN_DEPTH) {
    int32_t peak = -128;
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_DEPTH; ++i) peak = firn_max(peak, input[i]);
    const int32_t offset = 255 - peak;
    uint32_t sum = 0; /* Q12 */
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_DEPTH; ++i) sum += (powers[input[i] + offset] + 2048) >> 12;
    const int32_t zeros = firn_leading_zeros(sum), shift = firn_min(34 - zeros, 31);
    uint32_t inverse = (uint32_t)firn_reciprocal(sum, zeros);
    FIRN_FORGET(inverse); /* or GCC multiplies by its sign too */
    FIRN_UNROLL(4)
    for (int32_t i = 0; i < FIRN_DEPTH; ++i) {
      output[i] = (int8_t)firn_saturate8(FIRN_SELF_SHARE(powers[input[i] + offset], inverse, shift) - 128);
    }
  }
}
