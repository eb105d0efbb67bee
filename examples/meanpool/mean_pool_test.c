/* Tests the kernels of MyNet_MeanPool:  cc -std=c99 mean_pool_test.c -o test && ./test */
#include <stdio.h>
#include <string.h>

#include "mean_pool.c"

/* With kernel 2 and stride 2, the windows of a 3x3 image have 4, 2, 2 and 1 cells. */
static const int32_t input_shape[] = {1, 3, 3, 1};
static const int32_t output_shape[] = {1, 2, 2, 1};

static int float32_ignores_padding(void) {
  const float image[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  const float expected[] = {3.0f, 4.5f, 7.5f, 9.0f};
  float means[4];
  const firn_op_input input = {image, input_shape, 4, 0.0f, 0};
  const firn_op_output output = {means, output_shape, 4, 0.0f, 0};
  return mean_pool_float32(&input, &output, 2, 2) == 0 && memcmp(means, expected, sizeof means) == 0;
}

static int int8_rounds_ties_away_from_zero(void) {
  const int8_t image[] = {127, 127, 3, 127, 126, 6, -7, -8, -128};
  const int8_t expected[] = {127, 5, -8, -128};
  int8_t means[4];
  const firn_op_input input = {image, input_shape, 4, 0.5f, 0};
  const firn_op_output output = {means, output_shape, 4, 0.5f, 0};
  return mean_pool_int8(&input, &output, 2, 2) == 0 && memcmp(means, expected, sizeof means) == 0;
}

int main(void) {
  const int float32_ok = float32_ignores_padding();
  const int int8_ok = int8_rounds_ties_away_from_zero();
  printf("float32: %s\nint8: %s\n", float32_ok ? "ok" : "FAILED", int8_ok ? "ok" : "FAILED");
  return float32_ok && int8_ok ? 0 : 1;
}
