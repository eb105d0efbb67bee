/* Pads any axes, with a constant or a mirror image. A cell is the block of the axes after the last padded one. */
#include "common.c.h"

#define FIRN_SELF firn_pad
#define FIRN_SELF_SOURCE firn_pad_source
#define FIRN_TYPE int8_t
/* 0: constant. 1: mirrored with the edge. 2: mirrored around the edge. */
#define FIRN_MODE 0
#define FIRN_AXES 1

/* An axis is its input size, the cells added before, and its output size. Gives -1 for a constant cell. */
FIRN_INLINE int32_t FIRN_SELF_SOURCE(const int32_t* axis, int32_t index) {
  index -= axis[1];
  if (index < 0) return FIRN_MODE == 0 ? -1 : FIRN_MODE - 2 - index;
  if (index >= axis[0]) return FIRN_MODE == 0 ? -1 : 2 * axis[0] - FIRN_MODE - index;
  return index;
}

/* `layout` holds the elements of a cell, then the axes, outermost first. */
FIRN_KERNEL void FIRN_SELF(const int32_t* layout, const FIRN_TYPE* input, FIRN_TYPE* output, int32_t count,
                           FIRN_TYPE fill) {
  const int32_t cell = layout[0];
  const int32_t* axes = layout + 1;
  const int32_t* last = axes + 3 * (FIRN_AXES - 1);
  int32_t turns[FIRN_AXES] = {0}; /* of the items, then of all axes but the last */
  while (turns[0] < count) {
    int32_t row = turns[0];
    for (int32_t axis = 0; axis < FIRN_AXES - 1 && row >= 0; ++axis) {
      const int32_t source = FIRN_SELF_SOURCE(axes + 3 * axis, turns[axis + 1]);
      row = source < 0 ? -1 : row * axes[3 * axis] + source;
    }
    for (int32_t index = 0; index < last[2];) {
      const int32_t source = row < 0 ? -1 : FIRN_SELF_SOURCE(last, index);
      const int32_t cells = source == 0 && index == last[1] ? last[0] : 1;
      if (source < 0) {
        for (int32_t i = 0; i < cell; ++i) output[i] = fill;
      } else {
        memcpy(output, input + (row * last[0] + source) * cell, (size_t)(cells * cell) * sizeof *output);
      }
      output += cells * cell;
      index += cells;
    }
    int32_t level = FIRN_AXES - 1;
    for (; level > 0 && ++turns[level] == axes[3 * level - 1]; --level) turns[level] = 0;
    if (level == 0) ++turns[0];
  }
}
