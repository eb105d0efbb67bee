/* Copies `bytes` bytes out of each lane of a ring, from `offset` bytes after the oldest. */
#include "portable/ring/ring.c.h"

#define FIRN_SELF firn_ring_read

FIRN_KERNEL void FIRN_SELF(const int32_t* ring, void* rows, int32_t lanes, int32_t lane_bytes, int32_t bytes,
                           int32_t offset) {
  uint8_t* to = (uint8_t*)rows;
  const uint8_t* lane = (const uint8_t*)(ring + 1);
  const int32_t at = ring[0] + offset < lane_bytes ? ring[0] + offset : ring[0] + offset - lane_bytes;
  const int32_t before_end = firn_min(bytes, lane_bytes - at);
  for (; lanes > 0; --lanes, lane += lane_bytes, to += bytes) {
    firn_ring_copy(to, lane + at, before_end);
    if (before_end < bytes) firn_ring_copy(to + before_end, lane, bytes - before_end);
  }
}
