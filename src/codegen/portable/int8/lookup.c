/* Any function of one 8-bit tensor, as a table that the stored byte indexes. */
#include "common.c.h"

#define FIRN_SELF firn_lookup
#define FIRN_OUT int8_t

FIRN_KERNEL void FIRN_SELF(const FIRN_OUT* table, const void* input, FIRN_OUT* output, int32_t count) {
  const uint8_t* bytes = (const uint8_t*)input;
  for (; count >= 4; count -= 4, bytes += 4, output += 4) {
    /* Loads in a row are faster, and a compiler may not move them past a store. */
    const FIRN_OUT a = table[bytes[0]], b = table[bytes[1]], c = table[bytes[2]], d = table[bytes[3]];
    output[0] = a, output[1] = b, output[2] = c, output[3] = d;
  }
  while (count-- > 0) *output++ = table[*bytes++];
}
