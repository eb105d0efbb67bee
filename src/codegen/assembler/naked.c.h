/* Functions that are wholly assembly. The inner loops need every register, and a naked function owns the frame pointer
 * too, so it is the same at every optimization level. */
#pragma once

#include "common.c.h"

/* Compilers put stack canaries and coverage counters even into naked functions, where they overwrite the arguments. */
#if __has_attribute(no_stack_protector)
#define FIRN_NO_CANARY no_stack_protector,
#elif defined(__SSP_ALL__)
#define FIRN_NO_CANARY optimize("no-stack-protector"),
#else
#define FIRN_NO_CANARY
#endif
#if __has_attribute(no_profile_instrument_function)
#define FIRN_NO_COUNTERS no_profile_instrument_function,
#else
#define FIRN_NO_COUNTERS
#endif
#define FIRN_NAKED \
  static FIRN_IN_KERNELS __attribute__((FIRN_NO_CANARY FIRN_NO_COUNTERS naked, noinline, no_instrument_function))
#define FIRN_UNUSED __attribute__((unused))
