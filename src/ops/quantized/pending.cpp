#include "ops/quantized/evaluate.h"
#include "support/diagnostics.h"

namespace firn::ops {

void evaluate_quantized(const Unary&, const Tensor&, Tensor&) { throw internal_error("no integer unary yet"); }
void evaluate_quantized(const Clamp&, const Tensor&, Tensor&) { throw internal_error("no integer clamp yet"); }
void evaluate_quantized(const Binary&, const Tensor&, const Tensor&, Tensor&) {
  throw internal_error("no integer binary yet");
}
void evaluate_quantized(const CumSum&, const Tensor&, Tensor&) { throw internal_error("no integer cumsum yet"); }
void evaluate_quantized(const Softmax&, const Tensor&, Tensor&) { throw internal_error("no integer softmax yet"); }
void evaluate_quantized(const L2Normalize&, const Tensor&, Tensor&) { throw internal_error("no integer l2 yet"); }
void finish_quantized(const Reduce&, const Type&, std::span<const int64_t>, Tensor&) {
  throw internal_error("no integer reduce yet");
}

}  // namespace firn::ops
