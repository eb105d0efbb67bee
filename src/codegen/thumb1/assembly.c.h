/* Assembly that the Armv6-M kernels share. */
#pragma once

#include "assembler/naked.c.h"

/* clang-format off */

/* Only low registers can be pushed, so r8-r11 go through r4-r7. After this, push those; pop them before the return. */
#define FIRN_THUMB1_ENTER \
  ".syntax unified\n"     \
  "push {r4-r7, lr}\n"    \
  "mov r4, r8\n"          \
  "mov r5, r9\n"          \
  "mov r6, r10\n"         \
  "mov r7, r11\n"

#define FIRN_THUMB1_RETURN \
  "mov r8, r4\n"           \
  "mov r9, r5\n"           \
  "mov r10, r6\n"          \
  "mov r11, r7\n"          \
  "pop {r4-r7, pc}\n"

#define FIRN_THUMB1_CLEAR_R4_TO_R11 \
  "movs r4, #0\n"                   \
  "movs r5, #0\n"                   \
  "movs r6, #0\n"                   \
  "movs r7, #0\n"                   \
  "mov r8, r4\n"                    \
  "mov r9, r4\n"                    \
  "mov r10, r4\n"                   \
  "mov r11, r4\n"

/* clang-format on */
