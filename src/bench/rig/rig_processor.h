/* Between rig_board.c and the file for a processor, which also defines rig_start, rig_stop and rig_paint_stack. */
#ifndef RIG_PROCESSOR_H
#define RIG_PROCESSOR_H

#include "rig.h"

/* rig_paint_stack fills the free stack with this word, and notes where that ends. */
#define RIG_PAINT 0xA5C3E187u
extern uintptr_t rig_painted_top;

int rig_semihost(int operation, const void* arguments);

/* All that follows the processor's own start. */
__attribute__((noreturn)) void rig_run(void);

#endif
