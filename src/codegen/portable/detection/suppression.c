/* Non-maximum suppression of each class of each image. */
#include "portable/detection/boxes.c.h"

#define FIRN_SELF firn_non_max_suppression
#define FIRN_SELF_OFFER firn_offer_scores
#define FIRN_SELF_LOCATE firn_read_box
#define FIRN_SELF_SOFTLY firn_suppress_softly
#define FIRN_IMAGES 1
#define FIRN_CLASSES 1
#define FIRN_BOXES 1
#define FIRN_SHARES_BOXES 1
#define FIRN_CENTRED 0
#define FIRN_PER_CLASS 1
#define FIRN_ROWS 1
#define FIRN_RANKS_ALL 0
#define FIRN_LIMIT 0.5f
#define FIRN_FLOOR NAN
#define FIRN_FILLER 0
#define FIRN_SHORTLIST 1
#define FIRN_SOFT 0
#define FIRN_DECAY 0.0f

static firn_box FIRN_SELF_LOCATE(const firn_boxes* self, int32_t index) {
  const float* v = (const float*)self->coordinates + 4 * index;
  firn_box box;
  for (int32_t axis = 0; axis < 2; ++axis) {
    box.low[axis] = FIRN_CENTRED ? v[axis] - v[axis + 2] / 2.0f : firn_lower(v[axis], v[axis + 2]);
    box.high[axis] = FIRN_CENTRED ? v[axis] + v[axis + 2] / 2.0f : firn_higher(v[axis], v[axis + 2]);
  }
  return box;
}

static void FIRN_SELF_OFFER(const firn_boxes* self, firn_shortlist* list) {
  const float* scores = (const float*)self->scores;
  for (int32_t index = 0; index < FIRN_BOXES; ++index) {
    if (!(scores[index] <= FIRN_FLOOR)) firn_offer(list, scores[index], index);
  }
}

/* A box lowers the scores of those that it overlaps. `left` has room for all boxes. */
FIRN_INLINE void FIRN_SELF_SOFTLY(const firn_boxes* boxes, firn_pick* left, firn_ranking* found) {
  int32_t count = 0;
  for (int32_t index = 0; index < FIRN_BOXES; ++index) {
    left[count].score = ((const float*)boxes->scores)[index];
    left[count].box = index;
    count += left[count].score <= INFINITY && !(left[count].score <= FIRN_FLOOR);
  }
  for (int32_t taken = 0; taken < FIRN_PER_CLASS && count > 0; ++taken) {
    int32_t best = 0, staying = 0;
    for (int32_t i = 1; i < count; ++i) best = left[i].score > left[best].score ? i : best;
    const firn_box winner = FIRN_SELF_LOCATE(boxes, left[best].box);
    firn_rank(found, left[best].score, left[best].box, boxes->label);
    for (int32_t i = 0; i < count; ++i) {
      const firn_box other = FIRN_SELF_LOCATE(boxes, left[i].box);
      const float shared = firn_overlap(&winner, &other);
      left[staying] = left[i];
      if (shared > 0.0f) left[staying].score *= expf(FIRN_DECAY * shared * shared);
      staying += i != best && !(shared > FIRN_LIMIT) && !(left[staying].score <= FIRN_FLOOR);
    }
    count = staying;
  }
}

FIRN_KERNEL void FIRN_SELF(const float* coordinates, const float* scores, int32_t* rows, float* best, int32_t* count,
                           void* scratch) {
  firn_box* kept = (firn_box*)scratch;
  firn_pick* candidates = (firn_pick*)(void*)(kept + FIRN_PER_CLASS);
  firn_ranking found = {candidates + FIRN_SHORTLIST, 0, FIRN_RANKS_ALL ? FIRN_ROWS : FIRN_PER_CLASS};
  int32_t row = 0;
  /* A label counts the classes of all images. */
  for (int32_t label = 0; label < FIRN_IMAGES * FIRN_CLASSES; ++label) {
    const float* own = coordinates + (FIRN_SHARES_BOXES ? label / FIRN_CLASSES : label) * FIRN_BOXES * 4;
    const firn_boxes boxes = {FIRN_SELF_OFFER, FIRN_SELF_LOCATE, own, scores + label * FIRN_BOXES, NULL, label};
    if (FIRN_SOFT) {
      FIRN_SELF_SOFTLY(&boxes, candidates, &found);
    } else {
      firn_suppress(&boxes, FIRN_LIMIT, FIRN_PER_CLASS, kept, candidates, FIRN_SHORTLIST, &found);
    }
    if (FIRN_RANKS_ALL && label + 1 < FIRN_IMAGES * FIRN_CLASSES) continue;
    for (int32_t i = 0; i < found.count; ++i, ++row) {
      rows[3 * row] = found.picks[i].label / FIRN_CLASSES;
      rows[3 * row + 1] = found.picks[i].label % FIRN_CLASSES;
      rows[3 * row + 2] = found.picks[i].box;
      best[row] = found.picks[i].score;
    }
    found.count = 0;
  }
  for (*count = row; row < FIRN_ROWS; ++row) {
    rows[3 * row] = rows[3 * row + 1] = rows[3 * row + 2] = FIRN_FILLER;
    best[row] = 0.0f;
  }
}
