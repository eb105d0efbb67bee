/* What every kernel uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if SIZE_MAX < 0xFFFFFFFF || (defined(__SIZEOF_INT__) && __SIZEOF_INT__ < 4)
#error "firn's C needs a 32-bit processor: on this one its arithmetic would overflow"
#endif

/* The firmware may name sections, as strings: one for the weights, and one for the code in which the time goes. */
#ifdef FIRN_WEIGHTS_SECTION
#define FIRN_IN_WEIGHTS __attribute__((section(FIRN_WEIGHTS_SECTION)))
#else
#define FIRN_IN_WEIGHTS
#endif
#ifdef FIRN_KERNELS_SECTION
#define FIRN_IN_KERNELS __attribute__((section(FIRN_KERNELS_SECTION)))
#else
#define FIRN_IN_KERNELS
#endif

#if defined(__GNUC__)
/* The arena is bytes, in which firn has aligned every tensor. */
#pragma GCC diagnostic ignored "-Wcast-align"
/* Kernels stay out of line: layers share them, and the stack then holds one at a time. */
#if defined(__clang__)
#define FIRN_KERNEL static FIRN_IN_KERNELS __attribute__((noinline))
#else
#define FIRN_KERNEL static FIRN_IN_KERNELS __attribute__((noinline, noclone))
#endif
#define FIRN_INLINE static inline __attribute__((always_inline, unused))
#define FIRN_ALIGNED __attribute__((aligned(4)))
/* Keeps a compiler from computing addresses ahead of time, which it would keep on the stack. */
#define FIRN_FORGET(pointer) __asm volatile("" : "+r"(pointer))
#else
#define FIRN_KERNEL static FIRN_IN_KERNELS
#define FIRN_INLINE static inline
#define FIRN_ALIGNED
#define FIRN_FORGET(pointer) (void)(pointer)
#endif

/* Before a loop: unroll it n times, or wholly if it has no more steps than that. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define FIRN_PRAGMA(words) _Pragma(#words)
#define FIRN_UNROLL(n) FIRN_PRAGMA(GCC unroll n)
#else
#define FIRN_UNROLL(n)
#endif
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Woverlength-strings" /* assembly */
#endif

FIRN_INLINE int32_t firn_min(int32_t a, int32_t b) { return a < b ? a : b; }
FIRN_INLINE int32_t firn_max(int32_t a, int32_t b) { return a > b ? a : b; }
FIRN_INLINE int32_t firn_clamp(int32_t x, int32_t low, int32_t high) { return firn_min(firn_max(x, low), high); }

/* Weight `index` of those that are packed two to a byte, the first in the low half. */
FIRN_INLINE int32_t firn_nibble(const void* weights, int32_t index) {
  const int32_t pair = ((const int8_t*)weights)[index / 2];
  return index % 2 ? pair >> 4 : (int32_t)((uint32_t)pair << 28) >> 28;
}

/* Where a row lies in a ring of `ring` rows. A whole tensor never pays for the division. */
FIRN_INLINE uint32_t firn_ring_slot(uint32_t row, uint32_t ring) { return row < ring ? row : row % ring; }
