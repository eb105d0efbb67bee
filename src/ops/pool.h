// Pooling over [N, H, W, C].
#pragma once

#include "ir/op.h"
#include "ops/activation.h"
#include "ops/window.h"

namespace firn::ops {

/// Cells in the padding take no part, nor do they count in an average. Every window must meet the image.
struct Pool {
  static constexpr std::string_view kName = "pool";

  enum class Kind : uint8_t { max, average };

  Kind kind = Kind::max;
  Window window;  // dilation 1
  Activation activation = Activation::none;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const { return {kind == Kind::max ? Grid::picked : Grid::shared, Reach::image}; }
  [[nodiscard]] auto parts() const { return std::tuple(&Pool::window, &Pool::activation); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
