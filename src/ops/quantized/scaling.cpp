#include "ops/quantized/scaling.h"

namespace firn::ops {

Multiplier requantize_multiplier(const Type& input, const Type& output) {
  return to_multiplier(double{input.quant.scale()} / output.quant.scale());
}

Multiplier matmul_multiplier(const Type& a, const Type& b, const Type& result) {
  return to_multiplier(double{a.quant.scale() * b.quant.scale()} / result.quant.scale());
}

}  // namespace firn::ops
