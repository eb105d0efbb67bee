#include "rig.h"

typedef void (*handler)(void);
extern uint32_t rig_data_load[], rig_data_start[], rig_data_end[], rig_bss_end[], rig_stack_top[];
void rig_main(void);

#define CPACR (*(volatile uint32_t*)0xE000ED88)
#define CCR (*(volatile uint32_t*)0xE000ED14)
#define CFSR (*(volatile uint32_t*)0xE000ED28)

void rig_reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  CPACR |= 0xFu << 20; /* the FPU and Helium */
#endif
#ifdef __ARM_ARCH_6M__
  CCR |= 1u << 3; /* trap unaligned accesses, as a real Cortex-M0+ does */
#endif
#ifdef __ARM_FEATURE_MVE
  CCR |= 1u << 19; /* low-overhead loops */
#endif
  __asm volatile("dsb\n isb" : : : "memory");
  volatile uint32_t* to = rig_data_start;
  for (const uint32_t* from = rig_data_load; to < rig_data_end;) *to++ = *from++;
  while (to < rig_bss_end) *to++ = 0;
  rig_main();
  rig_exit(NULL);
}

static void fault(void) {
  if (CFSR & 1u << 24) rig_exit("CPU fault: an unaligned access");
  if (CFSR & 1u << 16) rig_exit("CPU fault: an undefined instruction");
  rig_exit(CFSR & 0xFFFF ? "CPU fault: an access outside memory" : "CPU fault");
}

__attribute__((section(".vectors"), used)) static const handler vectors[] = {
    (handler)(uintptr_t)rig_stack_top, rig_reset, fault, fault, fault, fault, fault, fault};
