// The rules of legalize(). Each mends one kind of fault, and may leave others in what it builds for the next round.
#pragma once

#include "formats/tflite/tflm_kernels.h"
#include "ops/build.h"

namespace firn::tflm {

/// A node of the old graph, with its inputs in the new one.
struct Site {
  Builder& b;
  const Node& node;
  Values inputs;
  const tflite::BuiltinKernel* kernel;  // that stands for the node; null if there is none
  Diagnostics& diagnostics;

  [[nodiscard]] const Type& result() const { return node.output().type(); }
  /// The node again, on other inputs and perhaps with a changed operator.
  [[nodiscard]] Value redo(const Values& others) const { return redo(node.op, others); }
  [[nodiscard]] Value redo(const Op& op, const Values& others) const { return b.add_like(node, op, others).front(); }
};

// Each returns what replaces the node's result, or an empty Value.

/// Element types that the kernel refuses.
Value mend_types(const Site& site);
/// Functions that TFLM lacks.
Value mend_functions(const Site& site);
/// Too many axes or inputs.
Value mend_ranks(const Site& site);
/// Padding that is neither SAME nor VALID.
Value mend_windows(const Site& site);
/// Float weights that came from 8-bit ones, and would take four times their flash.
Value mend_weights(const Site& site);

/// Whether the weights of a float layer are written as int8, with a CAST.
bool has_integers_as_weights(const Node& node);

/// Whether the weights of a convolution or dense layer are written in four bits. TFLM takes those under int8 only.
bool has_int4_weights(const Node& node);

/// SAME or VALID, if either gives the node's windows. The node is a convolution or a pool.
std::optional<int32_t> padding_mode(const Node& node);

}  // namespace firn::tflm
