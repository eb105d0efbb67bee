// The sources that run a custom operator's kernels on TensorFlow Lite Micro.
#pragma once

#include "custom/definition.h"

namespace firn::custom {

struct TflmAdapter {
  std::vector<OutputFile> files;  // a .c file with the kernels, and a .cc file with Init, Prepare and Eval
  std::string registration;       // the .cc file defines `const TFLMRegistration* <this>()`
};

/// All names start with `model`, a C identifier, so that the adapters of two models link together.
TflmAdapter tflm_adapter(const Definition& definition, const std::string& model);

/// The sizes of the persistent buffers that the adapter allocates for one node, on a 32-bit target.
std::vector<int64_t> adapter_allocations(std::string_view options, size_t tensors);

}  // namespace firn::custom
