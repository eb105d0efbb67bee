// An FFT rounds differently in float, in fixed point and in the evaluator. Where its result is then quantized, a few of
// its elements land one step apart, and the integer layers after it pass that on.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace firn::codegen {

/// For each output, whether it comes after such a place, so that the C need not give the evaluator's bytes.
std::vector<bool> inexact_outputs(const Graph& graph);

/// How far an element of such an output may be from `expected`, in stored values.
float inexact_tolerance(const Tensor& expected);

}  // namespace firn::codegen
