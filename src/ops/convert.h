// Changes of element type.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// Converts stored values as C does, but floats saturate. Quantization is ignored, and the result has none.
struct Cast {
  static constexpr std::string_view kName = "cast";
  static constexpr Traits kTraits{Grid::none, Reach::element};

  DType to = DType::f32;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Keeps the real value: quantizes, dequantizes or requantizes, with TFLM's rounding. Fake quantization and
/// ONNX's QDQ are a pair of these. A dequantized constant keeps its grid (see Type::quant).
struct Convert {
  static constexpr std::string_view kName = "convert";
  static constexpr Traits kTraits{.reach = Reach::element};

  Element to;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// `tensor`, float or quantized, converted to `to`.
Tensor converted(const Tensor& tensor, const Element& to);

}  // namespace firn::ops
