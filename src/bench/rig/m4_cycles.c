/* A QEMU plugin that estimates Cortex-M4 cycles, with zero wait states, from the timings in Arm's manual.
   It writes a line of cycles.txt for each stretch between the addresses `begin` and `end`. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Version 1 of QEMU's plugin interface, for which Debian ships no header. */
int qemu_plugin_version = 1;
size_t qemu_plugin_tb_n_insns(const void* tb);
uint64_t qemu_plugin_tb_vaddr(const void* tb);
void* qemu_plugin_tb_get_insn(const void* tb, size_t index);
const void* qemu_plugin_insn_data(const void* insn);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void* tb, void (*)(unsigned, void*), int flags, void* data);

enum { REFILL = 2, DIVIDE = 7 }; /* the manual gives 1 to 3, and 2 to 12 */
enum { FLOAT_DIVIDE = 14, FLOAT_MAC = 3 };
enum { SINGLE_LOAD = 0 }; /* in place of a cost: two cycles, or one straight after another */

static int is_narrow(unsigned first) { return first < 0xE800; }

static int narrow_cost(unsigned a) {
  if (a >> 11 == 9 || (a >= 0x6000 && a < 0xA000)) return a >> 11 & 1 ? SINGLE_LOAD : 1; /* immediate offset */
  if (a >> 12 == 5) return (a >> 9 & 7) >= 3 ? SINGLE_LOAD : 1;                          /* register offset */
  if (a >> 12 == 12) return 1 + __builtin_popcount(a & 0xFF);                            /* LDM, STM */
  if ((a & 0xF600) == 0xB400) return 1 + __builtin_popcount(a & 0x1FF);                  /* PUSH, POP */
  return 1;
}

static int float_arithmetic_cost(unsigned a, unsigned b) {
  const unsigned operation = a & 0xB0;
  if (operation == 0x80 || ((a & 0xBF) == 0xB1 && (b & 0xC0) == 0xC0)) return FLOAT_DIVIDE; /* VDIV, VSQRT */
  return operation <= 0x10 || operation == 0x90 || operation == 0xA0 ? FLOAT_MAC : 1;
}

static int wide_cost(unsigned a, unsigned b) {
  if ((a & 0xFE00) == 0xF800) return a >> 4 & 1 ? SINGLE_LOAD : 1;
  if ((a & 0xFE40) == 0xE800) return 1 + __builtin_popcount(b); /* LDM, STM */
  if ((a & 0xFE40) == 0xE840) return a & 0x120 ? 3 : 2;         /* LDRD, STRD; TBB */
  if ((a & 0xFFD0) == 0xFB90) return DIVIDE;
  if ((a & 0xFFE0) == 0xEC40) return 2;                   /* VMOV of two registers */
  if ((a & 0xFF20) == 0xED00) return b & 0x100 ? 3 : 2;   /* VLDR, VSTR */
  if ((a & 0xFE00) == 0xEC00) return 1 + (int)(b & 0xFF); /* VLDM, VSTM */
  return a >> 8 == 0xEE && !(b & 0x10) ? float_arithmetic_cost(a, b) : 1;
}

typedef struct {
  uint64_t start, end, cycles;
} Block;

static uint64_t begin_address, end_address, next_address, total;
static int counting;
static FILE* out;

static void execute(unsigned cpu, void* data) {
  const Block* block = data;
  (void)cpu;
  if (block->start == begin_address) counting = 1, total = 0, next_address = begin_address;
  if (!counting) return;
  if (block->start == end_address) {
    fprintf(out, "%llu\n", (unsigned long long)total);
    fflush(out);
    counting = 0;
  }
  total += block->cycles + (block->start != next_address ? REFILL : 0);
  next_address = block->end;
}

static void translate(uint64_t id, void* tb) {
  Block* block = calloc(1, sizeof *block);
  (void)id;
  if (!block) abort();
  block->start = block->end = qemu_plugin_tb_vaddr(tb);
  int after_load = 0;
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
    const uint16_t* half = qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i));
    const int cost = is_narrow(half[0]) ? narrow_cost(half[0]) : wide_cost(half[0], half[1]);
    block->cycles += (uint64_t)(cost == SINGLE_LOAD ? 2 - after_load : cost);
    block->end += is_narrow(half[0]) ? 2 : 4; /* QEMU's own size is too large at a page's end */
    after_load = cost == SINGLE_LOAD;
  }
  qemu_plugin_register_vcpu_tb_exec_cb(tb, execute, 0, block);
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  (void)info;
  for (int i = 0; i < argc; i++) {
    unsigned address;
    if (sscanf(argv[i], "begin=%x", &address) == 1) begin_address = address;
    if (sscanf(argv[i], "end=%x", &address) == 1) end_address = address;
  }
  out = fopen("cycles.txt", "w");
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  return !(out && begin_address && end_address);
}
