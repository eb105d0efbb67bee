/* MyNet_MeanPool on [batch, height, width, channels]. It needs no memory besides its tensors. */
#include "firn_op.h"

/* The cells from `first` up to `end` along one axis. */
typedef struct {
  int32_t first;
  int32_t end;
} mean_pool_span;

/* The part of output `index`'s window that is inside the image. An odd cell of padding goes after the image. */
static mean_pool_span mean_pool_window(int32_t index, int32_t inputs, int32_t outputs, int32_t kernel, int32_t stride) {
  const int32_t padding = (outputs - 1) * stride + kernel - inputs;
  const int32_t start = index * stride - (padding > 0 ? padding / 2 : 0);
  const mean_pool_span span = {start > 0 ? start : 0, start + kernel < inputs ? start + kernel : inputs};
  return span;
}

/* One output pixel's window, as offsets in elements. */
typedef struct {
  int32_t corner;
  int32_t rows;
  int32_t columns;
  int32_t row_step;
  int32_t channels;
} mean_pool_patch;

static mean_pool_patch mean_pool_patch_of(const int32_t* in, const int32_t* out, int32_t pixel, int32_t kernel,
                                          int32_t stride) {
  const mean_pool_span x = mean_pool_window(pixel % out[2], in[2], out[2], kernel, stride);
  const mean_pool_span y = mean_pool_window(pixel / out[2] % out[1], in[1], out[1], kernel, stride);
  const int32_t image = pixel / (out[1] * out[2]);
  const mean_pool_patch patch = {((image * in[1] + y.first) * in[2] + x.first) * in[3], y.end - y.first,
                                 x.end - x.first, in[2] * in[3], in[3]};
  return patch;
}

static int mean_pool_float32(const firn_op_input* input, const firn_op_output* output, int32_t kernel, int32_t stride) {
  const int32_t pixels = output->shape[0] * output->shape[1] * output->shape[2];
  float* result = (float*)output->data;
  for (int32_t pixel = 0; pixel < pixels; ++pixel) {
    const mean_pool_patch patch = mean_pool_patch_of(input->shape, output->shape, pixel, kernel, stride);
    for (int32_t channel = 0; channel < patch.channels; ++channel) {
      const float* cells = (const float*)input->data + patch.corner + channel;
      float sum = 0.0f;
      for (int32_t y = 0; y < patch.rows; ++y) {
        for (int32_t x = 0; x < patch.columns; ++x) sum += cells[y * patch.row_step + x * patch.channels];
      }
      *result++ = sum / (float)(patch.rows * patch.columns);
    }
  }
  return 0;
}

/* Input and output share scale and zero point, so this is the mean of the stored values, with ties away from zero. */
static int mean_pool_int8(const firn_op_input* input, const firn_op_output* output, int32_t kernel, int32_t stride) {
  const int32_t pixels = output->shape[0] * output->shape[1] * output->shape[2];
  int8_t* result = (int8_t*)output->data;
  for (int32_t pixel = 0; pixel < pixels; ++pixel) {
    const mean_pool_patch patch = mean_pool_patch_of(input->shape, output->shape, pixel, kernel, stride);
    const int32_t count = patch.rows * patch.columns;
    for (int32_t channel = 0; channel < patch.channels; ++channel) {
      const int8_t* cells = (const int8_t*)input->data + patch.corner + channel;
      int32_t sum = 0;
      for (int32_t y = 0; y < patch.rows; ++y) {
        for (int32_t x = 0; x < patch.columns; ++x) sum += cells[y * patch.row_step + x * patch.channels];
      }
      *result++ = (int8_t)((sum < 0 ? sum - count / 2 : sum + count / 2) / count);
    }
  }
  return 0;
}
