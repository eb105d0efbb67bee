/* Moves a buffer to another place in the arena, which it may overlap. Both are aligned to four. */
#include "common.c.h"

#define FIRN_SELF firn_move

FIRN_KERNEL void FIRN_SELF(uint8_t* to, const uint8_t* from, int32_t bytes) {
#if defined(__GNUC__)
  /* A small library's memmove goes byte by byte. The volatile keeps compilers from calling it all the same. */
  typedef uint32_t __attribute__((may_alias)) word;
  volatile word* const words = (volatile word*)(void*)to;
  const word* const source = (const word*)(const void*)from;
  const int32_t count = bytes / 4;
  if (to > from) {
    while (bytes > 4 * count) --bytes, ((volatile uint8_t*)to)[bytes] = from[bytes];
    for (int32_t i = count; i-- > 0;) words[i] = source[i];
  } else {
    for (int32_t i = 0; i < count; ++i) words[i] = source[i];
    for (int32_t i = 4 * count; i < bytes; ++i) ((volatile uint8_t*)to)[i] = from[i];
  }
#else
  memmove(to, from, (size_t)bytes);
#endif
}
