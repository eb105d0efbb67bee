/* A firmware with two models, whose self-tests run while a timer keeps interrupting. */
#include <stdint.h>

#include "one.h"
#include "two.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define KEPT_IN_R9 0x5A
enum { PASSED, WRONG_RESULT, FAULT, NO_INTERRUPTS, R9_WRITTEN };

static uint8_t arena_one[ONE_ARENA_BYTES] __attribute__((aligned(16)));
static uint8_t arena_two[TWO_ARENA_BYTES] __attribute__((aligned(16)));
static volatile uint32_t interrupts;
extern char stack_top[];

static void finish(uint32_t status) {
#ifdef __riscv
  REGISTER(0x100000) = status == PASSED ? 0x5555 : status << 16 | 0x3333; /* QEMU's test device */
#else
  const uint32_t arguments[2] = {0x20026, status};
  __asm volatile("movs r0, #0x20\nmov r1, %0\nbkpt 0xAB" : : "l"(arguments) : "r0", "r1", "memory");
#endif
}

/* Its period is some hundred instructions. */
static void start_timer(void) {
#ifdef __riscv
  REGISTER(0x2004004) = 0;
  REGISTER(0x2004000) = REGISTER(0x200BFF8) + 701;
#else
  REGISTER(0xE000E014) = 3001;
  REGISTER(0xE000E010) = 7;
#endif
}

static void fault(void) { finish(FAULT); }

/* It uses the stack below the kernels', and any float registers. */
static void tick(void) {
  volatile uint32_t scribble[24];
  volatile float real = 3;
#ifdef RESERVES_R9
  uint32_t r9;
  __asm volatile("mov %0, r9" : "=l"(r9));
  if (r9 != KEPT_IN_R9) finish(R9_WRITTEN);
#endif
  for (unsigned i = 0; i < sizeof scribble / sizeof *scribble; ++i) scribble[i] = ~i;
#if defined(__ARM_FP) || defined(__riscv_flen)
  real = real * real + real;
#endif
  (void)real;
  interrupts = interrupts + 1;
}

__attribute__((noinline)) static void run(void) {
  interrupts = 0;
#ifdef RESERVES_R9
  __asm volatile("mov r9, %0" : : "l"(KEPT_IN_R9));
#endif
  start_timer();
  if (one_self_test(arena_one) != 0 || two_self_test(arena_two) != 0) finish(WRONG_RESULT);
  finish(interrupts < 50 ? NO_INTERRUPTS : PASSED);
}

#ifdef __riscv
#define WITH_CSRS(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop\n"

__attribute__((interrupt, aligned(4))) static void trap(void) {
  int32_t cause;
  __asm volatile(WITH_CSRS("csrr %0, mcause") : "=r"(cause));
  if (cause >= 0) fault();
  tick();
  start_timer();
}

__attribute__((used)) static void reset(void) {
  enum { FPU = 1 << 13, INTERRUPTS = 1 << 3, TIMER = 1 << 7 };
  start_timer();
  __asm volatile(WITH_CSRS("csrw mtvec, %0\ncsrs mie, %1\ncsrs mstatus, %2")
                 :
                 : "r"(trap), "r"(TIMER), "r"(FPU | INTERRUPTS));
  run();
}

__attribute__((naked, section(".vectors"), used)) static void boot(void) {
  __asm volatile("la sp, stack_top\ntail reset");
}
#else
static void reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  REGISTER(0xE000ED88) = 0xF << 20;
#endif
#if defined(__thumb2__) && !defined(__ARM_FEATURE_UNALIGNED)
  REGISTER(0xE000ED14) = REGISTER(0xE000ED14) | 8; /* traps unaligned accesses */
#endif
  run();
}

__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*handlers[15])(void);
} vectors = {stack_top,
             {reset, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, tick}};
#endif
