/* The rig on Arm's MPS boards. RIG_COUNTERS and RIG_TICK_NS come from the command line. */
#include "rig_processor.h"

typedef void (*handler)(void);
extern uint32_t rig_stack_top[];

#define CPACR (*(volatile uint32_t*)0xE000ED88)
#define CCR (*(volatile uint32_t*)0xE000ED14)
#define CFSR (*(volatile uint32_t*)0xE000ED28)

void rig_reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  CPACR |= 0xFu << 20; /* the FPU and Helium */
#endif
#if defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__)
  CCR |= 1u << 3; /* trap unaligned accesses, as a real Cortex-M0+ or M23 does */
#endif
#ifdef __ARM_FEATURE_MVE
  CCR |= 1u << 19; /* low-overhead loops */
#endif
  __asm volatile("dsb\n isb" : : : "memory");
  rig_run();
}

static void fault(void) {
  if (CFSR & 1u << 24) rig_exit("CPU fault: an unaligned access");
  if (CFSR & 1u << 16) rig_exit("CPU fault: an undefined instruction");
  rig_exit(CFSR & 0xFFFF ? "CPU fault: an access outside memory" : "CPU fault");
}

__attribute__((section(".vectors"), used)) static const handler vectors[] = {
    (handler)(uintptr_t)rig_stack_top, rig_reset, fault, fault, fault, fault, fault, fault};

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
      : "i"(&rig_painted_top), "i"(RIG_PAINT));
}

int rig_semihost(int operation, const void* arguments) {
  register int r0 __asm("r0") = operation;
  register const void* r1 __asm("r1") = arguments;
  __asm volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}
