/* An ensemble of decision trees. Features are compared as integers, so only the votes need an FPU. */
#include <math.h>

#include "common.c.h"

#define FIRN_SELF firn_trees
#define FIRN_SELF_RANK firn_trees_rank
#define FIRN_LINK uint16_t
#define FIRN_TEST uint8_t
#define FIRN_TARGET uint8_t
#define FIRN_FEATURES 1
#define FIRN_TREES 1
#define FIRN_BRANCHES 1
#define FIRN_TARGETS 1
#define FIRN_VOTES 1
#define FIRN_HAS_EQUALITY 0
/* 0 for the sum of the votes, -1 for the least, 1 for the greatest. */
#define FIRN_EXTREME 0

/* An integer in the order of the floats. NaN is below or above them all. */
FIRN_INLINE int32_t FIRN_SELF_RANK(const float* feature, uint32_t missing_passes) {
  int32_t bits;
  memcpy(&bits, feature, sizeof bits);
  const int32_t size = bits & 0x7FFFFFFF;
  if (size > 0x7F800000) return missing_passes ? INT32_MIN : INT32_MAX;
  return bits < 0 ? -size : size;
}

/* A test is 4 * feature + 2 if it is for equality + 1 if NaN passes. A branch has two links, the one for passing
   first; links from FIRN_BRANCHES on lead to leaves. `targets` is read where a leaf votes for some targets only. */
FIRN_KERNEL void FIRN_SELF(const FIRN_LINK* roots, const FIRN_TEST* tests, const int32_t* thresholds,
                           const FIRN_LINK* links, const FIRN_TARGET* targets, const float* votes, const float* input,
                           float* output, int32_t count) {
  const float abstention = FIRN_EXTREME == 0 ? 0.0f : FIRN_EXTREME < 0 ? INFINITY : -INFINITY;
  for (; count > 0; --count, input += FIRN_FEATURES, output += FIRN_TARGETS) {
    for (int32_t i = 0; i < FIRN_TARGETS; ++i) output[i] = abstention;
    for (int32_t tree = 0; tree < FIRN_TREES; ++tree) {
      int32_t at = roots[tree];
      while (at < FIRN_BRANCHES) {
        const uint32_t test = (uint32_t)tests[at];
        const int32_t rank = FIRN_SELF_RANK(input + (test >> 2), test & 1);
        const int is_unequal = FIRN_HAS_EQUALITY && (test & 2) && rank != thresholds[at] && rank != INT32_MIN;
        at = links[2 * at + (rank > thresholds[at] || is_unequal)];
      }
      const int32_t leaf = at - FIRN_BRANCHES;
      float* scores = FIRN_VOTES < FIRN_TARGETS ? output + targets[leaf] : output;
      for (int32_t i = 0; i < FIRN_VOTES; ++i) {
        const float vote = votes[leaf * FIRN_VOTES + i];
        if (FIRN_EXTREME == 0) {
          scores[i] += vote;
        } else if (FIRN_EXTREME < 0 ? vote < scores[i] : vote > scores[i]) {
          scores[i] = vote;
        }
      }
    }
    for (int32_t i = 0; FIRN_EXTREME != 0 && i < FIRN_TARGETS; ++i) {
      if (output[i] == abstention) output[i] = 0.0f;
    }
  }
}
