/* The decisions of a support vector machine. It keeps no kernel value, so it needs no RAM but for its result. */
#include <math.h>

#include "common.c.h"

#define FIRN_SELF firn_support_vectors
#define FIRN_FEATURES 1
#define FIRN_VECTORS 1
/* A regressor is a pair of classes, of which the second has no vectors. */
#define FIRN_CLASSES 2
/* 0 for the radial basis function, 1 for the polynomial, 2 for the sigmoid. */
#define FIRN_KIND 0
#define FIRN_GAMMA 1.0f
#define FIRN_CONSTANT 0.0f
#define FIRN_DEGREE 1

FIRN_KERNEL void FIRN_SELF(const int32_t* counts, const float* vectors, const float* coefficients, const float* offsets,
                           const float* input, float* output, int32_t count) {
  const int32_t pairs = FIRN_CLASSES * (FIRN_CLASSES - 1) / 2;
  for (; count > 0; --count, input += FIRN_FEATURES, output += pairs) {
    memcpy(output, offsets, (size_t)pairs * sizeof *output);
    int32_t index = 0;
    for (int32_t own = 0; own < FIRN_CLASSES; ++own) {
      for (const int32_t end = index + counts[own]; index < end; ++index) {
        const float* vector = vectors + index * FIRN_FEATURES;
        float sum = 0.0f;
        FIRN_UNROLL(4)
        for (int32_t i = 0; i < FIRN_FEATURES; ++i) {
          sum += FIRN_KIND == 0 ? (input[i] - vector[i]) * (input[i] - vector[i]) : input[i] * vector[i];
        }
        const float base = sum * FIRN_GAMMA + FIRN_CONSTANT;
        float value = FIRN_KIND == 0 ? expf(-FIRN_GAMMA * sum) : FIRN_KIND == 1 ? base : tanhf(base);
        for (int32_t i = 1; FIRN_KIND == 1 && i < FIRN_DEGREE; ++i) value *= base;
        /* The pair (0, own) comes first; pairs are ever closer up to (own, own + 1), and adjacent from there. */
        int32_t pair = own - 1;
        for (int32_t row = 0; row < FIRN_CLASSES - 1; ++row) {
          if (row == own) pair = own * (2 * FIRN_CLASSES - own - 1) / 2;
          output[pair] += value * coefficients[row * FIRN_VECTORS + index];
          pair += row < own ? FIRN_CLASSES - 2 - row : 1;
        }
      }
    }
  }
}
