/* Runs the samples of in.bin through the model, and writes out.bin and a line of figures.txt for each figure.
   firn writes rig_job.h, which names the model's functions and lists its inputs and outputs. */
#include "rig.h"
#include "rig_job.h"

enum { GUARD_BYTES = 256, GUARD = 0x5A, NO_LAYER = -1 };

static struct {
  uint8_t before[GUARD_BYTES];
  uint8_t arena[JOB_ARENA_SIZE];
  uint8_t after[GUARD_BYTES];
} memory __attribute__((aligned(16)));

extern const char rig_model_flash[], rig_model_statics[]; /* numbers from the linker, not addresses */
static int figures;
static int running_layer;
static int rows_read;

/* Writes "<key> <value>", the value in hexadecimal, since division would need the library. */
__attribute__((noinline)) static void report(const char* key, uint64_t value) {
  char line[32];
  size_t length = 0;
  while (*key) line[length++] = *key++;
  line[length++] = ' ';
  for (int digit = 0; digit < 16; digit++, value <<= 4) line[length++] = "0123456789abcdef"[value >> 60];
  line[length++] = '\n';
  rig_write(figures, line, length);
}

#ifdef JOB_ON_LAYER
void JOB_ON_LAYER(int layer) {
  report("window", rig_stop());
  if (running_layer != NO_LAYER) report("of-layer", (unsigned)running_layer);
  running_layer = layer;
  rig_start();
}
#endif

#ifdef JOB_INVOKE_ROWS
/* Stands for a camera's or a flash buffer, so it is not the model's RAM. Copying from it counts as the model's time. */
static JOB_ELEMENT first_input[JOB_ROWS][JOB_ROW_SIZE];

static void read_row(void* context, int row, JOB_ELEMENT* destination) {
  if (row != (*(int*)context)++) rig_exit("the model asked for a row out of order");
  for (int i = 0; i < JOB_ROW_SIZE; i++) destination[i] = first_input[row][i];
}
#endif

static void check_guards(void) {
  for (int i = 0; i < GUARD_BYTES; i++) {
    if (memory.before[i] != GUARD || memory.after[i] != GUARD) rig_exit("the model wrote outside its arena");
  }
}

static void invoke(void) {
  running_layer = NO_LAYER;
  rows_read = 0;
  rig_paint_stack();
  rig_start();
#ifdef JOB_INVOKE_ROWS
  const int status = JOB_INVOKE_ROWS(memory.arena, read_row, &rows_read);
  if (status == 0 && rows_read != JOB_ROWS) rig_exit("the model did not ask for every row");
#else
  const int status = JOB_INVOKE(memory.arena);
#endif
  const uint64_t instructions = rig_stop();
  const size_t stack = rig_stack_used();
  if (status != 0) rig_exit("the model's invoke function failed");
  check_guards();
  report("window", instructions);
  report("sample-stack", stack);
}

void rig_main(void) {
  const int in = rig_open("in.bin", 0);
  const int out = rig_open("out.bin", 1);
  figures = rig_open("figures.txt", 1);
  report("flash", (uintptr_t)rig_model_flash);
  report("static-ram", (uintptr_t)rig_model_statics + JOB_ARENA_SIZE);
  rig_start();
  report("empty-window", rig_stop());

  /* The arena starts as dirty as the guards, since firmware need not clear it. */
  for (size_t i = 0; i < sizeof memory; i++) ((uint8_t*)&memory)[i] = GUARD;
#ifdef JOB_SELF_TEST
  if (JOB_SELF_TEST(memory.arena) != 0) rig_exit("the model's self-test failed");
#endif
  rig_paint_stack();
  JOB_INIT(memory.arena);
  report("init-stack", rig_stack_used());

  for (int sample = 0; sample < JOB_SAMPLES; sample++) {
#define READ(accessor, bytes) rig_read(in, accessor(memory.arena), bytes);
#define WRITE(accessor, bytes) rig_write(out, accessor(memory.arena), bytes);
#ifdef JOB_INVOKE_ROWS
    rig_read(in, first_input, sizeof first_input);
#endif
    JOB_INPUTS(READ)
    invoke();
    JOB_OUTPUTS(WRITE)
  }
}
