/* What the rig does alike on every processor. */
#include "rig_processor.h"

extern volatile uint32_t rig_stack_limit[];
uintptr_t rig_painted_top;

size_t rig_stack_used(void) {
  const volatile uint32_t* word = rig_stack_limit;
  if (*word != RIG_PAINT) rig_exit("the stack overflowed");
  while ((uintptr_t)word < rig_painted_top && *word == RIG_PAINT) word++;
  return rig_painted_top - (uintptr_t)word;
}

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static int semihost3(int operation, uintptr_t a, uintptr_t b, uintptr_t c) {
  const uintptr_t arguments[3] = {a, b, c};
  return rig_semihost(operation, arguments);
}

int rig_open(const char* path, int for_writing) {
  size_t length = 0;
  while (path[length]) length++;
  const int file = semihost3(SYS_OPEN, (uintptr_t)path, for_writing ? MODE_WRITE : MODE_READ, length);
  if (file < 0) rig_exit("cannot open a data file");
  return file;
}

void rig_read(int file, void* data, size_t size) {
  if (size && semihost3(SYS_READ, (uintptr_t)file, (uintptr_t)data, size)) rig_exit("the input ends inside a sample");
}

void rig_write(int file, const void* data, size_t size) {
  if (size && semihost3(SYS_WRITE, (uintptr_t)file, (uintptr_t)data, size)) rig_exit("cannot write a data file");
}

void rig_exit(const char* failure) {
  if (failure) rig_semihost(SYS_WRITE0, failure);
  for (;;) semihost3(SYS_EXIT_EXTENDED, APPLICATION_EXIT, failure != NULL, 0);
}

extern uint32_t rig_data_load[], rig_data_start[], rig_data_end[], rig_bss_end[];
void rig_main(void);

void rig_run(void) {
  volatile uint32_t* to = rig_data_start;
  for (const uint32_t* from = rig_data_load; to < rig_data_end;) *to++ = *from++;
  while (to < rig_bss_end) *to++ = 0;
  rig_main();
  rig_exit(NULL);
}
