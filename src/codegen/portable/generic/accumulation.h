// How reductions and pools combine their elements: the macros that their kernels share.
#pragma once

#include "codegen/portable/generic/formula.h"
#include "ops/reduce.h"

namespace firn::codegen {

struct Accumulation {
  DType sum = DType::f32;
  std::string start;
  Formula combine;             // of `sum` and `x`
  std::string finish = "sum";  // from `sum` to the stored result

  [[nodiscard]] Bindings macros(const Node& node, Module& module) const;
};

/// Combines stored values of `dtype`; a mean is left as a sum, which cannot overflow for up to `count` elements.
Accumulation accumulation_of(ops::Reduce::Kind kind, DType dtype, int64_t count, std::string_view sum = "sum",
                             std::string_view x = "x");
/// For a Reduce, with these names for the two variables.
Accumulation reduction_of(const Node& node, std::string_view sum = "sum", std::string_view x = "x");
/// For a Pool, whose window has `cells` in the image.
Accumulation pooling_of(const Node& node, const std::string& cells);

/// For a node that combines along its input's leading axes.
Kernel fold_kernel(const Node& node, const Accumulation& accumulation, const Context& context);

}  // namespace firn::codegen
