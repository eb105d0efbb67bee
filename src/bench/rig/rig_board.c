/* Counters, stack painting and semihosting. RIG_COUNTERS and RIG_TICK_NS come from the command line. */
#include "rig.h"

/* With `-icount shift=7` an instruction takes 128 ns. The fine counter ticks more than twice in that time, so
   rounding gives the exact count; the 100 Hz one tells how often the fine one wrapped. */
#define COARSE_COUNTER (((volatile uint32_t*)RIG_COUNTERS)[5])
#define FINE_COUNTER (((volatile uint32_t*)RIG_COUNTERS)[6])
enum { ICOUNT_SHIFT = 7, COARSE_NS = 10000000 };
static uint32_t start_coarse, start_fine;

/* A Cortex-M0+ would call the library for a long product. */
static uint64_t multiply(uint64_t a, uint32_t b) {
  uint64_t product = 0;
  for (; b; b >>= 1, a += a) {
    if (b & 1) product += a;
  }
  return product;
}

/* The cycle plugin counts between these two addresses. */
__attribute__((noipa)) void rig_trace_begin(void) {}
__attribute__((noipa)) void rig_trace_end(void) {}

void rig_start(void) {
  start_coarse = COARSE_COUNTER;
  start_fine = FINE_COUNTER;
  rig_trace_begin();
}

uint64_t rig_stop(void) {
  rig_trace_end();
  uint64_t ns = multiply(FINE_COUNTER - start_fine, RIG_TICK_NS);
  const uint64_t coarse_ns = multiply(COARSE_COUNTER - start_coarse, COARSE_NS);
  const uint64_t wrap_ns = (uint64_t)RIG_TICK_NS << 32;
  while (ns + wrap_ns / 2 < coarse_ns) ns += wrap_ns;
  return (ns + (1u << (ICOUNT_SHIFT - 1))) >> ICOUNT_SHIFT;
}

#define PAINT 0xA5C3E187u
extern volatile uint32_t rig_stack_limit[];
static uintptr_t painted_top;

/* Naked, so that it paints right up to the caller's frame. */
__attribute__((naked)) void rig_paint_stack(void) {
  __asm volatile(
      ".syntax unified\n"
      "   mov r0, sp\n"
      "   ldr r1, =%c0\n"
      "   str r0, [r1]\n"
      "   ldr r1, =rig_stack_limit\n"
      "   ldr r2, =%c1\n"
      "1: stmia r1!, {r2}\n"
      "   cmp r1, r0\n"
      "   blo 1b\n"
      "   bx lr\n"
      ".ltorg"
      :
      : "i"(&painted_top), "i"(PAINT));
}

size_t rig_stack_used(void) {
  const volatile uint32_t* word = rig_stack_limit;
  if (*word != PAINT) rig_exit("the stack overflowed");
  while ((uintptr_t)word < painted_top && *word == PAINT) word++;
  return painted_top - (uintptr_t)word;
}

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static int semihost(int operation, const void* arguments) {
  register int r0 __asm("r0") = operation;
  register const void* r1 __asm("r1") = arguments;
  __asm volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static int semihost3(int operation, uintptr_t a, uintptr_t b, uintptr_t c) {
  const uintptr_t arguments[3] = {a, b, c};
  return semihost(operation, arguments);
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
  if (failure) semihost(SYS_WRITE0, failure);
  for (;;) semihost3(SYS_EXIT_EXTENDED, APPLICATION_EXIT, failure != NULL, 0);
}
