// What the float kernels share: loading weights, multiplying, and finishing the sums.
//
// A block's constants are its weights, as floats or as steps of their grid in a byte each; then, for steps, the
// channels' scales; and then their biases. A matrix product has neither.
#pragma once

#include "codegen/dsp/multiply.h"

namespace firn::codegen::dsp {

class FloatArithmetic {
 public:
  FloatArithmetic(const Product& layer, const Context& context);

  void pack(Bytes& bytes, const Product& layer, int64_t first, int64_t count, const DepthOrder& order) const;

  void load_weights(Thumb2& a, const Reg& constants, const Regs& to) const;
  /// Adds x[i] w[i] to sums[i], or with `first` puts it there. The products pass through `spares`.
  void multiply(Thumb2& a, const Regs& sums, const Regs& x, const Regs& w, const Regs& spares, bool first) const;
  /// Scales the sums, which are by channel and then pixel, and adds the biases, which pass through `spares`.
  void finish(Thumb2& a, const Reg& constants, const std::vector<Regs>& sums, const Regs& spares) const;
  void store(Thumb2& a, const Reg& sum, const AsmOperand& address) const;

 private:
  bool steps_;
  bool biased_;
  bool fused_;  // a multiplication and an addition are faster as one instruction
  float low_;
  float high_;
};

}  // namespace firn::codegen::dsp
