// The part of a TFLM firmware that runs the model. Build it with the tflm/ folder that firn writes.
#include <algorithm>
#include <cstdint>

#include "clothes_tflm.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

// Returns the class of a 28x28 image, quantized with the input's scale and zero point, or -1 on failure.
int Classify(const int8_t* image) {
  alignas(16) static uint8_t arena[clothes_tflm::kArenaBytes];
  static clothes_tflm::OpResolver resolver;
  static const bool registered = clothes_tflm::AddOperators(resolver) == kTfLiteOk;
  static tflite::MicroInterpreter interpreter(tflite::GetModel(clothes_tflm::kModel), resolver, arena, sizeof arena);
  static const bool ready = registered && interpreter.AllocateTensors() == kTfLiteOk;
  if (!ready) return -1;

  std::copy_n(image, interpreter.input(0)->bytes, interpreter.input(0)->data.int8);
  if (interpreter.Invoke() != kTfLiteOk) return -1;
  const int8_t* scores = interpreter.output(0)->data.int8;
  return static_cast<int>(std::max_element(scores, scores + interpreter.output(0)->bytes) - scores);
}
