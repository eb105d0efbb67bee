/* The least that boots on QEMU's mps2-an386. A real board has its vendor's start-up code in place of this. */
#include <stdint.h>

#define STACK_TOP 0x20400000u
#define CPACR (*(volatile uint32_t*)0xE000ED88)

void _start(void); /* the C library's, which calls main */

static void reset(void) {
  CPACR |= 0xFu << 20; /* turns the FPU on */
  __asm volatile("dsb\n isb");
  _start();
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))STACK_TOP, reset};
