/* Four int8 channels in one word. */
#pragma once

#include "common.c.h"

FIRN_INLINE int32_t firn_lanes_repeat(int32_t value) { return (int32_t)((uint8_t)value * 0x01010101u); }

FIRN_INLINE int32_t firn_lanes_max(int32_t lanes, const int8_t* others) {
  int32_t word, difference;
  memcpy(&word, others, 4);
  __asm("ssub8 %1, %0, %2\nsel %0, %0, %2" : "+r"(lanes), "=&r"(difference) : "r"(word) : "cc");
  return lanes;
}
