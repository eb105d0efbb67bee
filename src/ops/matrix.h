// Matrix products.
#pragma once

#include "ir/op.h"
#include "ops/activation.h"

namespace firn::ops {

/// (input [..., K], weights [O, K], bias [O]) -> [..., O]. Weights and bias are constants, typed as for Conv.
struct Dense {
  static constexpr std::string_view kName = "dense";
  static constexpr Traits kTraits{.reach = Reach::last_axis, .weighted = true};

  Activation activation = Activation::none;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] auto parts() const { return std::tuple(&Dense::activation); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  [[nodiscard]] bool rescales() const { return true; }
};

/// (a [..., M, K], b [..., K, N]) -> [..., M, N]. The leading axes broadcast.
struct MatMul {
  static constexpr std::string_view kName = "matmul";

  bool transpose_b = false;  // b is [..., N, K]

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  [[nodiscard]] bool rescales() const { return true; }
};

}  // namespace firn::ops
