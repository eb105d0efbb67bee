// Writes the operators of ops/tflm_signal.h as the custom operators that TFLM ships.
#pragma once

#include "emit/tflm/operators.h"

namespace firn::tflm {

/// Whether the state is that of one spectral subtraction, which TFLM's kernel keeps to itself.
bool is_noise_estimate(const Graph& graph, const State& state);

/// False if the node is no such operator.
bool write_signal_operator(ModelBuilder& out, const Graph& graph, const Node& node, const Operands& operands);

}  // namespace firn::tflm
