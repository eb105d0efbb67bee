/* Drives a tile over pixels that are their own patches: a 1x1 convolution, or a dense layer on several vectors. */
#include "dsp/patches.c.h"

#define FIRN_SELF firn_dsp_pointwise
#define FIRN_PIXELS 3 /* of a tile: 2 or 3 */
#define FIRN_FORM FIRN_BIASED

/* `layer` holds the bytes of an input pixel and of an output one, and of a tile's patches; and the pixels of a call. */
FIRN_KERNEL void FIRN_SELF(const int32_t* layer, firn_dsp_tile* tile, const uint32_t* constants, const void* source,
                           void* target, int32_t pixels, void* scratch) {
  const int8_t* input = (const int8_t*)source;
  for (int8_t* output = (int8_t*)target; pixels > 0; pixels -= layer[3], output += layer[3] * layer[1]) {
    const int32_t count = firn_min(pixels, layer[3]), depth = layer[0];
    uint32_t* patches = (uint32_t*)scratch;
    for (int32_t left = count; left > 0; left -= FIRN_PIXELS, patches += (uint32_t)layer[2] / 4) {
      const int8_t* a = input;
      const int8_t* b = left > 1 ? a + depth : a;
      const int8_t* c = FIRN_PIXELS > 2 && left > 2 ? b + depth : b;
      uint32_t* to = patches;
      input = c + depth;
      for (const int8_t* const end = a + depth; a < end; to += FIRN_PIXELS * (FIRN_FORM == FIRN_WIDENED ? 2 : 1)) {
        uint32_t x, y, z;
        /* The loads stay in a row. */
        __asm("ldr %0, [%3], #4\nldr %1, [%4], #4\nldr %2, [%5], #4"
              : "=&r"(x), "=&r"(y), "=&r"(z), "+&r"(a), "+&r"(b), "+&r"(c)
              :
              : "memory");
        firn_put_word(to, 0, x, FIRN_PIXELS, FIRN_FORM);
        firn_put_word(to + 1, 0, y, FIRN_PIXELS, FIRN_FORM);
        if (FIRN_PIXELS > 2) firn_put_word(to + 2, 0, z, FIRN_PIXELS, FIRN_FORM);
      }
    }
    tile(constants, scratch, output, count);
  }
}
