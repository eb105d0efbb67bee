/* What the kernels of ops::Ring share. A ring is the position of its oldest byte, then its lanes. */
#pragma once

#include "common.c.h"

/* A small library's memcpy goes byte by byte. */
FIRN_KERNEL void firn_ring_copy(uint8_t* to, const uint8_t* from, int32_t bytes) {
#if defined(__GNUC__)
  typedef uint32_t __attribute__((may_alias)) word;
  if ((((uintptr_t)to | (uintptr_t)from) & 3) == 0) {
    /* The volatile keeps compilers from calling memcpy all the same. */
    volatile word* out = (volatile word*)(void*)to;
    const word* in = (const word*)(const void*)from;
    for (; bytes >= 16; bytes -= 16, in += 4, out += 4) {
      const uint32_t a = in[0], b = in[1], c = in[2], d = in[3];
      out[0] = a, out[1] = b, out[2] = c, out[3] = d;
    }
    for (; bytes >= 4; bytes -= 4) *out++ = *in++;
    to += (const uint8_t*)in - from;
    from = (const uint8_t*)in;
  }
#endif
  if (bytes > 0) memcpy(to, from, (size_t)bytes);
}
