// What the quantizer needs to know about each operator. Whether an integer form exists is for the operator's own
// infer() to say; an operator that is not named here is tried as it is, and otherwise stays float.
#pragma once

#include <functional>
#include <optional>

#include "ir/graph.h"
#include "ops/activation.h"
#include "ops/binary.h"

namespace firn::quantize {

/// A convolution or dense layer: (input, constant weights, constant bias).
bool is_weighted(const Node& node);
/// Whether any of those, in loops too, is float.
bool has_float_layers(const Graph& graph);
/// The clamp that a node applies to its own result.
ops::Activation fused_activation(const Node& node);

/// Each result is one of the operands' elements, so the operator commutes with quantization.
bool selects_elements(const Node& node);
/// Its operands and its result share one grid: those above, and averages.
bool keeps_grid(const Node& node);
/// Its integer kernel dictates the result's grid.
bool has_fixed_grid(const Node& node);
bool is_elementwise(const Node& node);
/// Whether its integer kernel, if it has one, is as accurate as its grids allow.
bool has_accurate_kernel(const Node& node);

/// The operand whose small values need relative precision, as a divisor's do.
std::optional<Value> sensitive_operand(const Node& node);

bool is_binary(const Node* node, ops::Binary::Kind kind);

/// A computed float tensor.
inline bool is_float_activation(Value value) { return value.type().is_float() && value.constant() == nullptr; }
/// Whether the elements stand for real numbers, not for indices or flags.
inline bool is_real(Value value) { return value.type().is_float() || value.type().is_quantized(); }

/// Visits `graph` and the bodies of its loops, each body before the graph that holds it.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);

}  // namespace firn::quantize
