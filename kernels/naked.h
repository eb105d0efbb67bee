/* Functions that are wholly assembly. The inner loops need every register, and a naked function owns the frame pointer
 * too, so it is the same at every optimization level. */
#pragma once

#include "common.h"

#define FIRN_NAKED static __attribute__((naked, noinline, no_instrument_function))
#define FIRN_UNUSED __attribute__((unused))
#define FIRN_QUOTE(text) #text
#define FIRN_TEXT(macro) "(" FIRN_QUOTE(macro) ")"
