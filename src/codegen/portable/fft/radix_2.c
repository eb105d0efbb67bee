/* The last pass, where one of radix 2 is left. */
#include "portable/fft/fft.c.h"

#define FIRN_SELF firn_fft_radix_2
#define FIRN_REAL float
#define FIRN_POINTS 2

FIRN_KERNEL void FIRN_SELF(FIRN_REAL* z, const FIRN_REAL* table) {
  (void)table;
  for (const FIRN_REAL* const end = z + 2 * FIRN_POINTS; z != end; z += 4) {
    const FIRN_REAL a_re = z[0], a_im = z[1], b_re = z[2], b_im = z[3];
    z[0] = a_re + b_re, z[1] = a_im + b_im, z[2] = a_re - b_re, z[3] = a_im - b_im;
  }
}
