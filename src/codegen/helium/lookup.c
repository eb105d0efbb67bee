/* Any function from bytes to bytes, as a table that the stored byte indexes. */
#include "common.c.h"

#define FIRN_SELF firn_helium_lookup

FIRN_KERNEL void FIRN_SELF(const void* table, const void* input, void* output, int32_t count) {
  __asm volatile(
      "wlstp.8 lr, %[count], 2f\n"
      "1:\n"
      "vldrb.8 q0, [%[input]], #16\n"
      "vldrb.u8 q1, [%[table], q0]\n"
      "vstrb.8 q1, [%[output]], #16\n"
      "letp lr, 1b\n"
      "2:\n"
      : [input] "+&r"(input), [output] "+&r"(output)
      : [table] "r"(table), [count] "r"(count)
      : "lr", "q0", "q1", "memory");
}
