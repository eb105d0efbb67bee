// Resampling of [N, H, W, C], with TFLite's coordinates and rounding.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// At most one of align_corners and half_pixel is set.
struct Resize {
  static constexpr std::string_view kName = "resize";

  enum class Kind : uint8_t { nearest, bilinear };

  Kind kind = Kind::nearest;
  int64_t height = 1;
  int64_t width = 1;
  bool align_corners = false;
  bool half_pixel = false;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const {
    return {.grid = kind == Kind::nearest ? Grid::picked : Grid::shared,
            .reach = Reach::image,
            .int16 = kind == Kind::nearest};
  }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
