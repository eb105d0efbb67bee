#pragma once

#include "ir/op.h"

namespace firn::ops {

/// The same stored integers with another scale and zero point. Only the C writer takes it.
struct Relabel {
  static constexpr std::string_view kName = "relabel";
  static constexpr Traits kTraits{Grid::none, Reach::element};

  Quant to;

  [[nodiscard]] std::string attributes() const { return firn::to_string(Element{DType::i32, to}); }
  [[nodiscard]] Type infer(Types inputs) const { return inputs[0].with_element({inputs[0].dtype, to}); }
  void evaluate(Tensors inputs, Tensor& output) const { output = inputs[0].viewed_as(output.type()); }
};

}  // namespace firn::ops
