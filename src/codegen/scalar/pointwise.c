/* Drives a tile over pixels that are their own patches: a 1x1 convolution, or a dense layer on several vectors. */
#include "scalar/tile.c.h"

#define FIRN_SELF firn_scalar_pointwise
#define FIRN_PIXELS 3 /* of a tile */
#define FIRN_PACK(patches, input, bytes, pixels) (void)(input)

/* `sizes` holds the bytes of an input pixel and of an output one. */
FIRN_KERNEL void FIRN_SELF(const int32_t* sizes, firn_scalar_tile* tile, const uint32_t* constants, const void* input,
                           void* output, int32_t pixels, void* scratch) {
  for (;;) {
    FIRN_PACK((int32_t*)scratch, input, sizes[0], pixels);
    tile(constants, (const int32_t*)scratch, output, pixels);
    if ((pixels -= FIRN_PIXELS) <= 0) return;
    input = (const int8_t*)input + FIRN_PIXELS * sizes[0];
    output = (int8_t*)output + FIRN_PIXELS * sizes[1];
  }
}
