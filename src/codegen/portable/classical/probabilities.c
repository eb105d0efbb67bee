/* Class probabilities from the decisions between pairs of classes. */
#include <math.h>

#include "common.c.h"

#define FIRN_SELF firn_class_probabilities
#define FIRN_SELF_COUPLE firn_couple_classes
#define FIRN_CLASSES 2

/* Minimizes p.q.p over the probabilities p, one class at a time. */
FIRN_INLINE void FIRN_SELF_COUPLE(const float* q, float* slopes, float* p) {
  for (int32_t i = 0; i < FIRN_CLASSES; ++i) p[i] = 1.0f / FIRN_CLASSES;
  for (int32_t rounds = 0; rounds < 100; ++rounds) {
    float cost = 0.0f;
    int32_t level = 0;
    for (int32_t i = 0; i < FIRN_CLASSES; ++i) {
      slopes[i] = 0.0f;
      for (int32_t j = 0; j < FIRN_CLASSES; ++j) slopes[i] += p[j] * q[i * FIRN_CLASSES + j];
      cost += p[i] * slopes[i];
    }
    for (int32_t i = 0; i < FIRN_CLASSES; ++i) level += fabsf(slopes[i] - cost) < 0.005f / FIRN_CLASSES;
    if (level == FIRN_CLASSES) return;
    for (int32_t i = 0; i < FIRN_CLASSES; ++i) {
      const float* row = q + i * FIRN_CLASSES;
      const float step = (cost - slopes[i]) / row[i], total = 1.0f + step;
      p[i] += step;
      cost = (cost + step * (step * row[i] + 2.0f * slopes[i])) / total / total;
      for (int32_t j = 0; j < FIRN_CLASSES; ++j) {
        slopes[j] = (slopes[j] + step * row[j]) / total;
        p[j] /= total;
      }
    }
  }
}

/* The scratch holds FIRN_CLASSES + 1 rows of FIRN_CLASSES floats. */
FIRN_KERNEL void FIRN_SELF(const float* slopes, const float* offsets, const float* input, float* output, int32_t count,
                           void* scratch) {
  float* q = (float*)scratch;
  for (; count > 0; --count, output += FIRN_CLASSES) {
    int32_t pair = 0;
    memset(q, 0, sizeof *q * FIRN_CLASSES * FIRN_CLASSES);
    for (int32_t i = 0; i < FIRN_CLASSES; ++i) {
      for (int32_t j = i + 1; j < FIRN_CLASSES; ++j, ++pair) {
        const float chance = 1.0f / (1.0f + expf(*input++ * slopes[pair] + offsets[pair]));
        const float wins = chance < 1e-7f ? 1e-7f : chance > 1.0f - 1e-7f ? 1.0f - 1e-7f : chance;
        const float loses = 1.0f - wins;
        q[i * FIRN_CLASSES + i] += loses * loses;
        q[j * FIRN_CLASSES + j] += wins * wins;
        q[i * FIRN_CLASSES + j] = q[j * FIRN_CLASSES + i] = -wins * loses;
      }
    }
    FIRN_SELF_COUPLE(q, q + FIRN_CLASSES * FIRN_CLASSES, output);
  }
}
