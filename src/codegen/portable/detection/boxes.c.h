/* Greedy non-maximum suppression. Its RAM does not grow with the number of boxes, and it looks only at the boxes
   whose turn comes. */
#pragma once

#include <math.h>

#include "common.c.h"

typedef struct {
  float low[2], high[2];
} firn_box;

typedef struct {
  float score;
  int32_t box, label;
} firn_pick;

/* The best picks so far, best first, and of equal ones the earlier. */
typedef struct {
  firn_pick* picks;
  int32_t count, room;
} firn_ranking;

/* The next candidates: those that rank after the box `last_box` with its `last_score`. */
typedef struct {
  firn_ranking next;
  float last_score;
  int32_t last_box;
} firn_shortlist;

/* The boxes of one class. `offer_all` calls firn_offer for each that scores enough, first to last. */
typedef struct firn_boxes {
  void (*offer_all)(const struct firn_boxes* self, firn_shortlist* list);
  firn_box (*locate)(const struct firn_boxes* self, int32_t box);
  const void* coordinates;
  const void* scores;
  const float* anchors;
  int32_t label;
} firn_boxes;

FIRN_INLINE float firn_lower(float a, float b) { return b < a ? b : a; }
FIRN_INLINE float firn_higher(float a, float b) { return a < b ? b : a; }

/* Intersection over union. */
FIRN_INLINE float firn_overlap(const firn_box* a, const firn_box* b) {
  const float height = firn_lower(a->high[0], b->high[0]) - firn_higher(a->low[0], b->low[0]);
  const float width = firn_lower(a->high[1], b->high[1]) - firn_higher(a->low[1], b->low[1]);
  if (!(height > 0.0f && width > 0.0f)) return 0.0f;
  const float area_a = (a->high[0] - a->low[0]) * (a->high[1] - a->low[1]);
  const float area_b = (b->high[0] - b->low[0]) * (b->high[1] - b->low[1]);
  return area_a > 0.0f && area_b > 0.0f ? height * width / (area_a + area_b - height * width) : 0.0f;
}

FIRN_INLINE int firn_has_place(const firn_ranking* ranking, float score) {
  return ranking->count < ranking->room || score > ranking->picks[ranking->room - 1].score;
}

/* The last pick drops out if there is no room. */
static inline void firn_rank(firn_ranking* ranking, float score, int32_t box, int32_t label) {
  if (!firn_has_place(ranking, score)) return;
  if (ranking->count < ranking->room) ++ranking->count;
  firn_pick* place = ranking->picks + ranking->count - 1;
  for (; place > ranking->picks && score > place[-1].score; --place) place[0] = place[-1];
  place->score = score;
  place->box = box;
  place->label = label;
}

FIRN_INLINE void firn_offer(firn_shortlist* list, float score, int32_t box) {
  if (box > list->last_box ? score <= list->last_score : score < list->last_score)
    firn_rank(&list->next, score, box, 0);
}

/* Adds up to `most` boxes to `found`. `kept` has room for as many, and `candidates` for `room` picks. */
static inline void firn_suppress(const firn_boxes* boxes, float limit, int32_t most, firn_box* kept,
                                 firn_pick* candidates, int32_t room, firn_ranking* found) {
  firn_shortlist list = {{candidates, 0, room}, INFINITY, -1};
  int32_t count = 0;
  do {
    list.next.count = 0;
    boxes->offer_all(boxes, &list);
    for (int32_t i = 0; i < list.next.count; ++i) {
      list.last_score = candidates[i].score;
      list.last_box = candidates[i].box;
      if (!firn_has_place(found, list.last_score)) return;
      kept[count] = boxes->locate(boxes, list.last_box);
      int32_t better = 0;
      while (better < count && !(firn_overlap(kept + better, kept + count) > limit)) ++better;
      if (better < count) continue;
      firn_rank(found, list.last_score, list.last_box, boxes->label);
      if (++count == most) return;
    }
  } while (list.next.count == room);
}
