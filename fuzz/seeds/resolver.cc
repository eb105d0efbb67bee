#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

#define OPERATORS (2 + 1)
#define ADD(name) resolver.Add##name()

namespace app {
constexpr char kName[] = "MyNet_MeanPool";
using Resolver = tflite::MicroMutableOpResolver<OPERATORS * 2>;

void Register(Resolver& resolver) {
#if defined(OPERATORS) && OPERATORS > 2
  resolver.AddUnidirectionalSequenceLSTM(); /* resolver.AddAbs(); */
#else
  resolver.AddConv2D(tflite::Register_CONV_2D_INT8());
#endif
  ADD(Reshape);
  resolver.AddCustom(kName, Register_MEAN_POOL());
  resolver.AddCustom(R"x(raw)x", nullptr);
}
}  // namespace app
