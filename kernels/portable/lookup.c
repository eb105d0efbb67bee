/* Any function of one 8-bit tensor, as a table that the stored byte indexes. */
#include "common.h"

#define FIRN_SELF firn_lookup
#define FIRN_OUT int8_t

FIRN_KERNEL void FIRN_SELF(const FIRN_OUT* table, const void* input, FIRN_OUT* output, int32_t count) {
  const uint8_t* bytes = (const uint8_t*)input;
  for (int32_t i = 0; i < count; ++i) output[i] = table[bytes[i]];
}
