/* One step of TFLM's integer SVDF. Each filter remembers its last responses, oldest first. */
#include "portable/int8/integer_svdf.c.h"

#define FIRN_SELF firn_integer_svdf
#define FIRN_T int16_t
#define FIRN_MOST 32767

FIRN_KERNEL void FIRN_SELF(const firn_svdf* layer, const FIRN_T* all_times, const int8_t* input,
                           const FIRN_T* old_memory, int8_t* output, FIRN_T* memory) {
  const int32_t depth = layer->depth, length = layer->length;
  for (int32_t image = 0; image < layer->batch; ++image, input += depth) {
    const int8_t* features = layer->features;
    const FIRN_T* times = all_times;
    for (int32_t unit = 0; unit < layer->units; ++unit) {
      uint32_t sum = (uint32_t)layer->bias[unit];
      for (int32_t filter = 0; filter < layer->rank; ++filter, old_memory += length, memory += length) {
        int32_t response = 0;
        for (int32_t i = 0; i < depth; ++i) response += (input[i] - layer->input_zero) * *features++;
        response = firn_rescale(response, layer->response_mantissa, layer->response_exponent);
        for (int32_t i = 1; i < length; ++i) memory[i - 1] = old_memory[i];
        memory[length - 1] = (FIRN_T)(firn_clamp(response, -FIRN_MOST - 1, FIRN_MOST) + layer->memory_zero);
        for (int32_t i = 0; i < length; ++i) sum += (uint32_t)(memory[i] - layer->memory_zero) * (uint32_t)*times++;
      }
      const int32_t result = firn_rescale((int32_t)sum, layer->result_mantissa, layer->result_exponent);
      *output++ =
          (int8_t)(firn_clamp(result, -128 - layer->result_zero, 127 - layer->result_zero) + layer->result_zero);
    }
  }
}
