/* The rig on a 32-bit RISC-V in machine mode. */
#include "rig_processor.h"

#define WITH_CSRS(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop\n"

__attribute__((aligned(4), used)) static void fault(void) {
  uint32_t cause;
  __asm volatile(WITH_CSRS("csrr %0, mcause") : "=r"(cause));
  rig_exit(cause == 2                               ? "CPU fault: an undefined instruction"
           : cause == 1 || cause == 5 || cause == 7 ? "CPU fault: an access outside memory"
                                                    : "CPU fault");
}

__attribute__((naked, section(".vectors"))) void rig_reset(void) {
  __asm volatile(
      WITH_CSRS("la sp, rig_stack_top\n"
                "la t0, fault\n"
                "csrw mtvec, t0\n"
                "li t0, 1 << 13\n" /* the FPU */
                "csrs mstatus, t0\n"
                "tail rig_run"));
}

/* With `-icount shift=0` QEMU counts exactly. */
static uint64_t retired(void) {
  uint32_t high, low, again;
  do {
    __asm volatile(WITH_CSRS("csrr %0, minstreth\ncsrr %1, minstret\ncsrr %2, minstreth")
                   : "=r"(high), "=r"(low), "=r"(again)
                   :
                   : "memory");
  } while (high != again);
  return (uint64_t)high << 32 | low;
}

static uint64_t started;

void rig_start(void) { started = retired(); }
uint64_t rig_stop(void) { return retired() - started; }

/* Naked, so that it paints right up to the caller's frame. */
__attribute__((naked)) void rig_paint_stack(void) {
  __asm volatile(
      "   sw sp, rig_painted_top, t0\n"
      "   la t0, rig_stack_limit\n"
      "   li t1, %0\n"
      "1: sw t1, 0(t0)\n"
      "   addi t0, t0, 4\n"
      "   bltu t0, sp, 1b\n"
      "   ret"
      :
      : "i"(RIG_PAINT));
}

/* The three instructions must be uncompressed, and on one page. */
int rig_semihost(int operation, const void* arguments) {
  register int a0 __asm("a0") = operation;
  register const void* a1 __asm("a1") = arguments;
  __asm volatile(
      ".balign 16\n"
      ".option push\n"
      ".option norvc\n"
      "slli zero, zero, 31\n"
      "ebreak\n"
      "srai zero, zero, 7\n"
      ".option pop"
      : "+r"(a0)
      : "r"(a1)
      : "memory");
  return a0;
}
