/* Triangular filters: each band of the spectrum is the rising side of one and the falling side of another. */
#include "common.c.h"

#define FIRN_SELF firn_signal_filter_bank

FIRN_KERNEL void FIRN_SELF(const uint32_t* spectrum, const int16_t* weights, const int16_t* unweights,
                           const int16_t* starts, const int16_t* weight_starts, const int16_t* widths, uint64_t* output,
                           int32_t channels) {
  int64_t earlier = 0;
  for (int32_t band = 0; band <= channels; ++band) {
    int64_t ending = earlier;
    earlier = 0;
    for (int32_t i = 0, at = weight_starts[band]; i < widths[band]; ++i, ++at) {
      const int64_t energy = spectrum[starts[band] + i];
      ending += energy * weights[at];
      earlier += energy * unweights[at];
    }
    if (band > 0) output[band - 1] = (uint64_t)ending;
  }
}
