// ONNX's form for quantized models: float operators between DequantizeLinear and QuantizeLinear.
#pragma once

#include "ir/graph.h"

namespace firn::onnx {

/// Makes every quantized operator a float one between conversions. Weights keep their grid. Throws for types that
/// QuantizeLinear lacks.
Graph with_float_operators(const Graph& graph);

}  // namespace firn::onnx
