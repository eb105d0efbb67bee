// Tells the user what quantization did that they might not expect, and what is likely to cost accuracy.
#pragma once

#include "quantize/analysis/calibrate.h"

namespace firn::quantize {

inline constexpr int64_t kFewSamples = 32;

/// Few samples, constant inputs, and layers that give NaN.
void review_calibration(const Graph& graph, const Statistics& statistics, int64_t samples, Diagnostics& diagnostics);

/// Which operators are wider than int8 of their own accord, not by a choice.
void review_types(const Report& report, Diagnostics& diagnostics);

/// The places that were widened for accuracy, or narrowed for flash.
std::string list_choices(const Report& report, Reason reason);

/// Layers whose weights had to leave the grid that they came with.
void review_regridded(const std::vector<Origin>& layers, Diagnostics& diagnostics);

/// Weighted layers that a partly quantized model leaves in float.
void review_float_layers(const Graph& integerized, Diagnostics& diagnostics);

}  // namespace firn::quantize
