/* The boxes, classes, scores and count of a single-shot detector. Scores are compared as they are stored, and a box is
   decoded only when its turn comes. */
#include "portable/detection/boxes.c.h"

#define FIRN_SELF firn_detection_postprocess
#define FIRN_SELF_OFFER firn_offer_anchors
#define FIRN_SELF_DECODE firn_decode_box
#define FIRN_BOXES 1
#define FIRN_CLASSES 1
#define FIRN_OFFSET float
#define FIRN_OFFSET_STRIDE 4
#define FIRN_OFFSET_SCALE 1.0f
#define FIRN_OFFSET_ZERO 0
#define FIRN_SCORE float
#define FIRN_SCORE_STRIDE 1
#define FIRN_SCORE_SCALE 1.0f
#define FIRN_SCORE_ZERO 0
/* The least stored score that is enough, and a type that holds it as well as every score. */
#define FIRN_LEAST 0.0f
#define FIRN_WIDE_SCORE float
#define FIRN_DIVISORS 1.0f, 1.0f, 1.0f, 1.0f
#define FIRN_REGULAR 0
#define FIRN_MOST 1
#define FIRN_PER_CLASS 1
#define FIRN_CLASSES_PER_BOX 1
#define FIRN_LIMIT 0.5f
#define FIRN_SHORTLIST 1

/* In double, as TFLM does. */
static firn_box FIRN_SELF_DECODE(const firn_boxes* self, int32_t index) {
  static const float divisors[4] = {FIRN_DIVISORS};
  const FIRN_OFFSET* stored = (const FIRN_OFFSET*)self->coordinates + index * FIRN_OFFSET_STRIDE;
  const float* anchor = self->anchors + 4 * index;
  firn_box box;
  for (int32_t axis = 0; axis < 2; ++axis) {
    const float shift = (float)(stored[axis] - FIRN_OFFSET_ZERO) * FIRN_OFFSET_SCALE;
    const float growth = (float)(stored[axis + 2] - FIRN_OFFSET_ZERO) * FIRN_OFFSET_SCALE;
    const double size = (double)anchor[axis + 2];
    const float centre = (float)((double)shift / (double)divisors[axis] * size + (double)anchor[axis]);
    const float half = (float)(0.5 * exp((double)growth / (double)divisors[axis + 2]) * size);
    box.low[axis] = centre - half;
    box.high[axis] = centre + half;
  }
  return box;
}

static void FIRN_SELF_OFFER(const firn_boxes* self, firn_shortlist* list) {
  const FIRN_SCORE* scores = (const FIRN_SCORE*)self->scores;
  const FIRN_WIDE_SCORE least = FIRN_LEAST;
  for (int32_t index = 0; index < FIRN_BOXES; ++index) {
    const FIRN_SCORE* row = scores + index * FIRN_SCORE_STRIDE;
    FIRN_WIDE_SCORE best = row[self->label];
    for (int32_t label = 1; !FIRN_REGULAR && label < FIRN_CLASSES; ++label)
      best = row[label] > best ? row[label] : best;
    if (best >= least) firn_offer(list, (float)(best - FIRN_SCORE_ZERO) * FIRN_SCORE_SCALE, index);
  }
}

FIRN_KERNEL void FIRN_SELF(const FIRN_OFFSET* offsets, const FIRN_SCORE* scores, const float* anchors, float* corners,
                           float* classes, float* best, float* count, void* scratch) {
  firn_box* kept = (firn_box*)scratch;
  firn_pick* candidates = (firn_pick*)(void*)(kept + FIRN_PER_CLASS);
  firn_ranking found = {candidates + FIRN_SHORTLIST, 0, FIRN_MOST};
  scores += FIRN_SCORE_STRIDE - FIRN_CLASSES; /* past the background */
  firn_boxes boxes = {FIRN_SELF_OFFER, FIRN_SELF_DECODE, offsets, scores, anchors, 0};
  for (; boxes.label < (FIRN_REGULAR ? FIRN_CLASSES : 1); ++boxes.label) {
    firn_suppress(&boxes, FIRN_LIMIT, FIRN_PER_CLASS, kept, candidates, FIRN_SHORTLIST, &found);
  }
  memset(corners, 0, sizeof(firn_box) * FIRN_MOST * FIRN_CLASSES_PER_BOX);
  memset(classes, 0, sizeof(float) * FIRN_MOST * FIRN_CLASSES_PER_BOX);
  memset(best, 0, sizeof(float) * FIRN_MOST * FIRN_CLASSES_PER_BOX);
  for (int32_t i = 0; i < found.count; ++i) {
    const firn_pick pick = found.picks[i];
    const firn_box box = FIRN_REGULAR ? FIRN_SELF_DECODE(&boxes, pick.box) : kept[i];
    firn_ranking labels = {candidates, 0, FIRN_CLASSES_PER_BOX};
    if (FIRN_REGULAR) firn_rank(&labels, pick.score, pick.box, pick.label);
    for (int32_t label = 0; !FIRN_REGULAR && label < FIRN_CLASSES; ++label) {
      const float score = (float)(scores[pick.box * FIRN_SCORE_STRIDE + label] - FIRN_SCORE_ZERO) * FIRN_SCORE_SCALE;
      if (score <= INFINITY) firn_rank(&labels, score, pick.box, label);
    }
    for (int32_t k = 0; k < labels.count; ++k) {
      const int32_t row = FIRN_REGULAR ? i : i * FIRN_CLASSES_PER_BOX + k;
      memcpy(corners + 4 * row, &box, sizeof box);
      classes[row] = (float)candidates[k].label;
      best[row] = candidates[k].score;
    }
  }
  *count = (float)found.count;
}
