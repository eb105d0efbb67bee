/* Writes `bytes` new bytes over the oldest ones in each lane of a ring. */
#include "portable/ring/ring.c.h"

#define FIRN_SELF firn_ring_push

FIRN_KERNEL void FIRN_SELF(int32_t* ring, const void* rows, int32_t lanes, int32_t lane_bytes, int32_t bytes) {
  const uint8_t* from = (const uint8_t*)rows;
  uint8_t* lane = (uint8_t*)(ring + 1);
  const int32_t at = ring[0];
  const int32_t before_end = firn_min(bytes, lane_bytes - at);
  for (; lanes > 0; --lanes, lane += lane_bytes, from += bytes) {
    firn_ring_copy(lane + at, from, before_end);
    if (before_end < bytes) firn_ring_copy(lane, from + before_end, bytes - before_end);
  }
  ring[0] = at + bytes < lane_bytes ? at + bytes : at + bytes - lane_bytes;
}
