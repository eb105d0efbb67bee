// --stream and --input-rows, as a user meets them.
#include "cli/program_test.h"

namespace firn {
namespace {

struct Windows : ProgramTest {};

TEST_F(Windows, AStreamThatCannotWorkIsToldWhatWould) {
  const std::string compile = R"(firn compile "$EXAMPLE/../keyword/model.onnx" -o out --stream )";
  expect_refusal(compile + "1:500", 1, "--stream 1:320");
  expect_refusal(compile + "1:16000", 1, "a step from 1 to 15872");
  expect_refusal(compile + "2", 1, "no window along axis 2");
  expect_refusal(compile + "1:many", 2, "--stream");
}

TEST_F(Windows, RowsAreAskedForOnceEachAndGiveTheSameAnswer) {
  folder_.write("main.c", R"(#include <string.h>
#include "rows/rows.h"
#include "whole/whole.h"
static unsigned char small[ROWS_ARENA_BYTES] __attribute__((aligned(16)));
static unsigned char large[WHOLE_ARENA_BYTES] __attribute__((aligned(16)));
static int8_t image[WHOLE_INPUT0_BYTES];
static void read_row(void *next, int row, int8_t *destination) {
  *(int *)next = row == *(int *)next ? row + 1 : -1;
  memcpy(destination, image + row * ROWS_INPUT0_ROW_BYTES, ROWS_INPUT0_ROW_BYTES);
}
int main(void) {
  int next = 0;
  for (unsigned i = 0; i < sizeof image; ++i) image[i] = (int8_t)(i * i / 7);
  rows_init(small), whole_init(large);
  memcpy(whole_input0(large), image, sizeof image);
  if (whole_invoke(large) || rows_invoke_rows(small, read_row, &next) || next != ROWS_INPUT0_ROWS) return 1;
  return memcmp(rows_output0(small), whole_output0(large), WHOLE_OUTPUT0_BYTES) != 0;
})");
  succeed(
      R"(for first in 0 1 2 3; do seq -s, $first $((first + 783)); done >ramps.csv
    firn convert "$EXAMPLE/model.onnx" --calibrate ramps.csv --std 800 --activations int8 --io-layout nhwc -o q.tflite
    firn compile q.tflite --name whole -o whole
    firn compile q.tflite --name rows --input-rows --optimize ram -o rows
    cc -std=c99 main.c rows/rows.c whole/whole.c -lm -o both
    ./both)");
  EXPECT_THAT(read("rows/report.json"), ::testing::HasSubstr("input_rows_kept"));
}

}  // namespace
}  // namespace firn
