/* The firmware around a model under measurement. It calls no library, so the model pays for all that it uses. */
#ifndef RIG_H
#define RIG_H

#include <stddef.h>
#include <stdint.h>

/* A window is what runs between these two calls. rig_stop returns its instructions, with a constant overhead. */
void rig_start(void);
uint64_t rig_stop(void);

/* The deepest write below the caller's stack pointer since rig_paint_stack, in bytes. */
void rig_paint_stack(void);
size_t rig_stack_used(void);

/* Files in QEMU's working folder, through semihosting. */
int rig_open(const char* path, int for_writing);
void rig_read(int file, void* data, size_t size);
void rig_write(int file, const void* data, size_t size);

/* Ends the emulation, with the reason on QEMU's standard error unless it is null. */
__attribute__((noreturn)) void rig_exit(const char* failure);

#endif
