/* Any function of one 8-bit tensor, as a table that the stored byte indexes. */
#include "common.c.h"

#define FIRN_SELF firn_lookup
#define FIRN_OUT int8_t
/* Loads in a row are faster, and a compiler may not move them past a store. So many are held in registers. */
#define FIRN_BLOCK 4

FIRN_KERNEL void FIRN_SELF(const FIRN_OUT* table, const void* input, FIRN_OUT* output, int32_t count) {
  const uint8_t* bytes = (const uint8_t*)input;
  const uint8_t *const last = bytes + (count & ~15), *const end = bytes + count;
  for (; bytes != last; bytes += 16, output += 16) {
    FIRN_UNROLL(16)
    for (int32_t at = 0; at < 16; at += FIRN_BLOCK) {
      FIRN_OUT values[FIRN_BLOCK];
      FIRN_UNROLL(4)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) values[i] = table[bytes[at + i]];
      FIRN_UNROLL(4)
      for (int32_t i = 0; i < FIRN_BLOCK; ++i) ((volatile FIRN_OUT*)output)[at + i] = values[i];
    }
  }
  while (bytes != end) *output++ = table[*bytes++];
}
