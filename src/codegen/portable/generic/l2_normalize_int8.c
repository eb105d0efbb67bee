/* Divides int8 rows by their length. The result has a scale of 1/128. */
#include "portable/generic/fixed_math.c.h"

#define FIRN_SELF firn_l2_normalize_int8
#define FIRN_SELF_ROOT firn_inverse_root

/* The mantissa and the exponent of 1 / sqrt(x), by five Newton steps in Q3. */
FIRN_INLINE int32_t FIRN_SELF_ROOT(int32_t x, int32_t* exponent) {
  *exponent = 0;
  if (x <= 1) return INT32_MAX;
  const int32_t pairs = (firn_leading_zeros((uint32_t)x) - 1) / 2 - 1;
  const int32_t half = (((pairs < 0 ? x / 4 : x << 2 * pairs) >> 1) + 1) >> 1;
  int32_t estimate = 1 << 28;
  for (int32_t step = 0; step < 5; ++step) {
    const int32_t cube = firn_saturating_shift(firn_fixed_product(firn_fixed_product(estimate, estimate), estimate), 6);
    estimate = firn_saturating_shift(firn_fixed_product(3 << 27, estimate) - firn_fixed_product(half, cube), 3);
  }
  *exponent = firn_min(pairs - 11, 0);
  return firn_fixed_product(estimate, 1518500250) << firn_max(pairs - 11, 0);
}

FIRN_KERNEL void FIRN_SELF(const int8_t* input, int8_t* output, int32_t count, int32_t depth, int32_t zero_point) {
  for (; count > 0; --count, input += depth, output += depth) {
    int32_t sum = 0, exponent;
    for (int32_t i = 0; i < depth; ++i) sum = firn_plus(sum, firn_square(input[i] - zero_point));
    const int32_t mantissa = FIRN_SELF_ROOT(sum, &exponent);
    for (int32_t i = 0; i < depth; ++i) {
      output[i] = (int8_t)firn_clamp(firn_rescale(input[i] - zero_point, mantissa, exponent + 7), -128, 127);
    }
  }
}
