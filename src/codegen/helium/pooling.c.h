/* The inner steps of codegen/portable/int8/pool.c and int8_global_pool.c. */
#pragma once

#include "helium/vectors.c.h"

FIRN_INLINE firn_int8x16 firn_mve_max(firn_int8x16 bytes, const int8_t* cell) {
  __asm("vmax.s8 %q0, %q0, %q1" : "+w"(bytes) : "w"(*(const firn_int8x16*)cell));
  return bytes;
}

/* Stores the first `count` bytes, limited to `high`. */
FIRN_INLINE void firn_mve_store_limited(int8_t* output, firn_int8x16 bytes, int32_t high, int32_t count) {
  __asm volatile(
      "vmin.s8 %q[bytes], %q[bytes], %q[high]\n"
      "dlstp.8 lr, %[count]\n"
      "vstrb.8 %q[bytes], [%[output]]\n"
      "lctp\n"
      : [bytes] "+&w"(bytes)
      : [high] "w"(firn_mve_repeat(high)), [count] "r"(count), [output] "r"(output)
      : "lr", "memory");
}

FIRN_INLINE firn_int32x4 firn_mve_add_cell(firn_int32x4 sums, const int8_t* cell) {
  firn_int32x4 values;
  __asm("vldrb.s32 %q0, [%1]" : "=w"(values) : "l"(cell), "m"(*(const int8_t(*)[4])cell));
  return sums + values;
}

/* Adds four channels of some pixels, `stride` bytes apart, to `sums`. */
FIRN_INLINE void firn_mve_add_pixels(int32_t* sums, const int8_t* input, int32_t stride, int32_t pixels) {
  firn_int32x4 total = *(firn_int32x4*)sums, values;
  __asm(
      "wls lr, %[pixels], 2f\n"
      "1:\n"
      "vldrb.s32 %q[values], [%[input]]\n"
      "add %[input], %[stride]\n"
      "vadd.i32 %q[total], %q[total], %q[values]\n"
      "le lr, 1b\n"
      "2:\n"
      : [total] "+&w"(total), [values] "=&w"(values), [input] "+&l"(input)
      : [stride] "r"(stride), [pixels] "r"(pixels)
      : "lr", "memory");
  *(firn_int32x4*)sums = total;
}
