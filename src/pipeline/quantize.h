// From a float Model to an integer one.
#pragma once

#include <vector>

#include "data/samples.h"
#include "pipeline/compile.h"

namespace firn::pipeline {

/// `calibration` is for the inputs of `model`. The observer takes the place of `options.progress`, and the target and
/// budgets of `compiling` that of `options.device`.
Model quantize(const Model& model, const data::Samples& calibration, quantize::Options options,
               const CompileOptions& compiling, Observer& observer);

/// `quantized`, with how it compares to `original` on `samples`. `labels` is empty, or holds a class for each.
Model validate(const Model& original, Model quantized, const data::Samples& samples, const std::vector<int64_t>& labels,
               quantize::Options options, Observer& observer);

}  // namespace firn::pipeline
