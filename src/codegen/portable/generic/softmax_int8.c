/* Softmax, or its logarithm, of int8 rows. Distances from the greatest value of `reach` or more count as infinite. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_softmax_int8
#define FIRN_SELF_EXP firn_softmax_exp
#define FIRN_SELF_LOG firn_softmax_log
#define FIRN_OUT int8_t
#define FIRN_LOG 0
/* Whether the exponentials come from a table. */
#define FIRN_TABLE 0

/* `constants` holds the reach; the multiplier to Q5; the least difference and the multiplier back, for the logarithm;
   and any table. */
#if FIRN_TABLE
FIRN_INLINE int32_t FIRN_SELF_EXP(const int32_t* constants, int32_t distance) {
  return constants[(FIRN_LOG ? 6 : 1) + distance];
}
#else
FIRN_KERNEL int32_t FIRN_SELF_EXP(const int32_t* constants, int32_t distance) {
  return firn_fixed_exp(firn_rescale(-distance, constants[1], constants[2]));
}
#endif

#if FIRN_LOG
/* From Q12 to Q5: a power of two, and a rational approximation around 2^(-1/4). */
FIRN_INLINE int32_t FIRN_SELF_LOG(int32_t x) {
  const int32_t root_of_half = 1518500250, centre = 1805811301;
  const int32_t zeros = firn_leading_zeros((uint32_t)x);
  const int32_t spare = firn_leading_zeros((uint32_t)firn_fixed_product(x, root_of_half)) - 1;
  const int32_t r = firn_min(firn_saturating_shift(firn_fixed_product(x << (zeros - 1), root_of_half), 1),
                             firn_saturating_shift(x, spare));
  const int32_t power = firn_max(49 - 4 * zeros, 47 - 4 * spare) * (1 << 23);
  const int32_t q = 2 * (r - centre), square = firn_fixed_product(q, q);
  const int32_t middle = (int32_t)(((uint32_t)r + (uint32_t)centre + 1) >> 1);
  const int32_t above = firn_fixed_product(q, r) + firn_fixed_product(firn_fixed_product(q, square), 117049297);
  const int32_t below = firn_fixed_product(middle, 1057819769 + q + firn_fixed_product(127690142, square)) +
                        firn_fixed_product(638450708, q);
  const int32_t rest = firn_fixed_product(firn_rounding_shift(above, 6), firn_one_over_one_plus(below));
  return 2 * (firn_fixed_product(power, 1488522236) + rest);
}
#endif

FIRN_KERNEL void FIRN_SELF(const int32_t* constants, const int8_t* input, FIRN_OUT* output, int32_t count,
                           int32_t depth) {
  const int32_t reach = constants[0];
  for (; count > 0; --count, input += depth, output += depth) {
    int32_t peak = -128;
    uint32_t sum = 0; /* Q12, saturating */
    for (int32_t i = 0; i < depth; ++i) peak = firn_max(peak, input[i]);
    for (int32_t i = 0; i < depth; ++i) {
      if (peak - input[i] >= reach) continue;
      const uint32_t next = sum + (((uint32_t)FIRN_SELF_EXP(constants, peak - input[i]) + 2048) >> 12);
      sum = next < sum ? UINT32_MAX : next;
    }
#if FIRN_LOG
    const int32_t log_sum = FIRN_SELF_LOG(sum > INT32_MAX ? INT32_MAX : (int32_t)sum);
    const int32_t cutoff =
        firn_max(constants[3] - 1, firn_rescale(firn_plus(log_sum, INT32_MIN), constants[4], constants[5]));
    for (int32_t i = 0; i < depth; ++i) {
      const int32_t difference = input[i] - peak;
      int32_t value = -128;
      if (difference > cutoff) {
        value =
            firn_rounding_shift(firn_minus(firn_rescale(difference, constants[1], constants[2]), log_sum), 22) + 127;
      }
      output[i] = (FIRN_OUT)firn_clamp(value, -128, 127);
    }
#else
    const int32_t bits = 8 * (int32_t)sizeof(FIRN_OUT), zeros = firn_leading_zeros(sum);
    const int32_t inverse = firn_reciprocal(sum, zeros), shift = 42 - zeros - bits;
    for (int32_t i = 0; i < depth; ++i) {
      int32_t share = 0;
      if (peak - input[i] < reach) {
        share =
            ((firn_high_product(FIRN_SELF_EXP(constants, peak - input[i]), inverse) >> firn_min(shift, 31)) + 1) >> 1;
      }
      output[i] = (FIRN_OUT)(firn_min(share, (1 << bits) - 1) - (1 << (bits - 1)));
    }
#endif
  }
}
