// Compares a model with the operator registrations in hand-written firmware for TensorFlow Lite Micro.
#pragma once

#include "formats/tflite/tflm_kernels.h"
#include "support/file.h"

namespace firn::registrations {

/// Reports conflicts among the names of the model's own custom operators, and those outside `prefix`.
void check_model_names(const tflite::Model& model, std::string_view prefix, Diagnostics& diagnostics);

/// Reports what would fail at run time as errors, and what is wasteful or doubtful as warnings. The model is taken
/// to use the resolver that suits it best. Returns a sentence that says which that is, or "" if there is none.
std::string check_sources(const std::vector<tflite::NeededOperator>& needed, const std::vector<Path>& sources,
                          std::string_view prefix, Diagnostics& diagnostics);

}  // namespace firn::registrations
