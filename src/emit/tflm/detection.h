// TFLM's own custom operator TFLite_Detection_PostProcess.
#pragma once

#include "emit/tflm/memory/kernel_memory.h"
#include "ops/detection/postprocess.h"

namespace firn::tflm {

/// Throws if TFLM's kernel would not give the operator's results.
std::string detection_options(const ops::DetectionPostProcess& op);

KernelMemory detection_memory(const tflite::Subgraph& graph, const tflite::Operator& op);

}  // namespace firn::tflm
