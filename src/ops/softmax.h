// Normalizations over the last axis. On quantized input, infer() gives the element that TFLM's kernel requires.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// softmax(beta * x), or its logarithm. It rescales only in that int8 input may give int16.
struct Softmax {
  static constexpr std::string_view kName = "softmax";

  float beta = 1;
  bool log = false;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const { return {.grid = Grid::fixed, .reach = Reach::last_axis, .int16 = !log}; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const { return true; }
};

/// x / max(|x|, 1e-6).
struct L2Normalize {
  static constexpr std::string_view kName = "l2_normalize";
  static constexpr Traits kTraits{.grid = Grid::fixed, .reach = Reach::last_axis, .int16 = false};

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
