// Tells the user what quantization did that they might not expect, and what is likely to cost accuracy.
#pragma once

#include "quantize/analysis/calibrate.h"

namespace firn::quantize {

/// Few samples, constant inputs, and layers that give NaN.
void review_calibration(const Graph& graph, const Statistics& statistics, int64_t samples, Diagnostics& diagnostics);

/// Which operators are not of the type that was asked for.
void review_types(const Graph& quantized, const Options& options, Diagnostics& diagnostics);

/// Outputs that are far from the float model's, with the layers that lose the most.
void review_errors(const Graph& graph, const Report& report, const Options& options, Diagnostics& diagnostics);

/// Weighted layers that a partly quantized model leaves in float.
void review_float_layers(const Graph& integerized, Diagnostics& diagnostics);

}  // namespace firn::quantize
